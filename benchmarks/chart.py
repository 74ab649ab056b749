"""Answerable against context tokens, as SVG: python -m benchmarks.chart OUT.svg LABEL=FILE [LABEL=FILE ...]

Each FILE is from `replay.py --out`, with several budgets. A budget makes one point, at the mean size of its contexts.
"""

import argparse
import math
from html import escape
from itertools import cycle
from pathlib import Path
from statistics import fmean

from benchmarks.datasets import read_jsonl
from benchmarks.replay import grouped
from benchmarks.table import print_table

WIDTH, HEIGHT = 720, 420
LEFT, RIGHT, TOP, BOTTOM = 56, 696, 64, 364
# Mid-tones show on white and on black. The page's theme cannot be known from inside an image.
INK = "#767c85"
STYLES = [("#2b7de9", "none"), ("#159570", "7 5"), ("#cf6a12", "2 5")]


def curve(rows):
    return [
        (fmean(min(row["context_tokens"], budget) for row in own), 100 * fmean(row["answerable"] for row in own))
        for budget, own in sorted(grouped(rows, "budget").items())
    ]


def element(tag, content="", **attributes):
    shown = {name: f"{value:.1f}" if isinstance(value, float) else value for name, value in attributes.items()}
    written = "".join(f' {name.replace("_", "-")}="{value}"' for name, value in shown.items())
    return f"<{tag}{written}>{content}</{tag}>"


def text(words, x, y, anchor="middle", **attributes):
    return element("text", escape(words), x=x, y=y, text_anchor=anchor, **attributes)


def draw(curves):
    sizes, scores = zip(*(point for points in curves.values() for point in points), strict=True)
    least, most = math.log2(min(sizes) / 1.2), math.log2(max(sizes) * 1.2)
    floor = min(int(min(scores) // 20) * 20, 80)

    def x(tokens):
        return LEFT + (RIGHT - LEFT) * (math.log2(tokens) - least) / (most - least)

    def y(score):
        return BOTTOM - (BOTTOM - TOP) * (score - floor) / (100 - floor)

    title = "Questions answerable from the context"
    parts = [element("title", title), text(title, LEFT, 28, "start", font_size=17, font_weight=600)]
    parts.append(text("Mean tokens of context (log scale)", (LEFT + RIGHT) / 2, HEIGHT - 10))
    grid = {"stroke": INK, "stroke_opacity": 0.25}
    for score in range(floor, 101, 20):
        parts.append(element("line", x1=LEFT, x2=RIGHT, y1=y(score), y2=y(score), **grid))
        parts.append(text(f"{score}%", LEFT - 8, y(score) + 5, "end"))
    for tokens in (125 * 2**power for power in range(10) if least <= math.log2(125 * 2**power) <= most):
        parts.append(element("line", x1=x(tokens), x2=x(tokens), y1=TOP, y2=BOTTOM, **grid))
        parts.append(text(f"{tokens:,}", x(tokens), BOTTOM + 20))
    for place, ((label, points), (colour, dashes)) in enumerate(zip(curves.items(), cycle(STYLES))):
        pen = {"stroke": colour, "stroke_width": 2.5, "stroke_dasharray": dashes, "stroke_linecap": "round"}
        path = " ".join(f"{x(tokens):.1f},{y(score):.1f}" for tokens, score in points)
        parts.append(element("polyline", points=path, fill="none", **pen))
        for tokens, score in points:
            parts.append(element("circle", cx=x(tokens), cy=y(score), r=4, fill=colour))
            offset = 20 if place else -10  # the first curve has the space above to itself
            parts.append(text(f"{score:.0f}", x(tokens), y(score) + offset, fill=colour, font_weight=600))
        row = BOTTOM - 22 * (len(curves) - place) + 4
        parts.append(element("line", x1=RIGHT - 44, x2=RIGHT - 8, y1=row, y2=row, **pen))
        parts.append(text(label, RIGHT - 54, row + 5, "end", fill=colour, font_weight=600))
    frame = {"xmlns": "http://www.w3.org/2000/svg", "viewBox": f"0 0 {WIDTH} {HEIGHT}", "width": WIDTH, "role": "img"}
    return element("svg", "\n".join(["", *parts, ""]), **frame, font_family="sans-serif", font_size=14, fill=INK)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("curves", nargs="+", metavar="LABEL=FILE")
    options = parser.parse_args()
    curves = {label: curve(read_jsonl(file)) for label, _, file in (each.partition("=") for each in options.curves)}
    options.out.write_text(draw(curves) + "\n", encoding="utf-8")
    points = [(label, *point) for label in curves for point in curves[label]]
    print_table([{"": label, "tokens": round(tokens), "answerable": f"{score:.1f}"} for label, tokens, score in points])
