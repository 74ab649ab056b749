"""How the benchmarks show their figures."""


def percentile(values, share):
    ordered = sorted(values)
    return ordered[int(share * (len(ordered) - 1) + 0.5)]


def percent(flags):
    flags = list(flags)
    return f"{100 * sum(flags) / len(flags):.1f}" if flags else "-"


def print_table(rows):
    """Each row is a dict, and the first one names the columns."""
    lines = [list(rows[0]), *([str(row[column]) for column in rows[0]] for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for label, *cells in lines:
        print(label.ljust(first), *map(str.rjust, cells, widths), sep="  ")
    print(flush=True)
