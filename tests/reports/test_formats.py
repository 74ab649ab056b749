import base64
import io
import sys

import docx
import networkx
import pypdfium2
import pytest
from aiohttp import web
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from definable_research import ConfigurationError
from definable_research.reports import (
    FORMATS,
    OpenAIImages,
    Report,
    save,
    to_docx,
    to_graphml,
    to_html,
    to_markdown,
    to_pdf,
    write_report,
)
from definable_research.reports.formats.word import _PIXEL
from tests.reports.evidence import DRAFT, FACTS, NORVOLT, SOURCES, Writer, fact, gap, result, source, troubled

AWKWARD = '<script>x</script> ![a](http://x.example/a.png) #read("/x") $x$ *b* [7] &amp; a|b wow!'
CYCLES = [
    {"label": "Norvolt", "value": "6,000 cycles", "fact": 1},
    {"label": "Kestrel", "value": "4,500 cycles", "fact": 2},
]


def markdown_as_html(report):
    return MarkdownIt("commonmark").enable("table").render(to_markdown(report))


def shown(report, suffix):
    """The text that a reader sees, without spaces."""
    if suffix == ".pdf":
        text = "".join(page.get_textpage().get_text_bounded() for page in pypdfium2.PdfDocument(to_pdf(report)))
    elif suffix == ".docx":
        text = "".join(docx.Document(io.BytesIO(to_docx(report))).element.body.xpath("//w:t/text()"))
    else:
        page = LexborHTMLParser(to_html(report) if suffix == ".html" else markdown_as_html(report))
        page.strip_tags(["q", "cite"])
        text = page.body.text()
    return "".join(text.split())


def comparing(points, title="Cycle life"):
    return Writer(DRAFT, Comparisons={"comparisons": [{"title": title, "points": points}]})


@pytest.mark.parametrize("suffix", [".md", ".html", ".pdf", ".docx"])
async def test_every_format_shows_the_whole_report(suffix):
    text = shown(await write_report(troubled(), comparing(CYCLES)), suffix)
    expected = [
        "Kestrel compared",
        "Partial",
        "4,500 cycles in tests",
        "Cycle life",
        "13 kWh",
        "12 years",
        "recycled?",
        NORVOLT,
    ]
    assert [part for part in expected if part.replace(" ", "") not in text] == []


@pytest.mark.parametrize("suffix", [".md", ".html", ".pdf", ".docx"])
async def test_source_text_stays_text(suffix):
    sources = [source(1, "javascript:alert(1)", AWKWARD)]
    awkward = result(
        query=AWKWARD, facts=[fact(AWKWARD + "\x1b\x00", sources[0].url)], sources=sources, gaps=[gap(AWKWARD)]
    )
    report = await write_report(awkward, language="en")
    assert shown(report, suffix).count(AWKWARD.replace(" ", "")) == 4
    for html in to_html(report), markdown_as_html(report):
        assert LexborHTMLParser(html).css("script, img, link, a") == []


async def test_an_html_citation_shows_its_quote_and_links_to_it():
    paged = fact("Norvolt is sold in self-assembly kits.", location="page 3")
    page = LexborHTMLParser(to_html(await write_report(result(facts=[FACTS[0], paged]))))
    first, second = page.css(".citation")
    assert first.css_first("q").text() == FACTS[0].content
    assert first.css_first("a").attributes["href"].startswith(f"{NORVOLT}#:~:text=The%20Norvolt%20battery")
    assert second.css_first("a").attributes["href"] == f"{NORVOLT}#page=3"


async def test_a_pdf_without_a_font_says_so():
    report = await write_report(result(facts=[fact("An old script: \U00016ad0\U00016ad1.")]))
    with pytest.raises(ConfigurationError, match="No font on this machine can show"):
        to_pdf(report)


async def test_a_sources_private_symbol_does_not_stop_a_pdf():
    assert "Sealedcells." in shown(await write_report(result(facts=[fact("\uf8f3 Sealed cells.")])), ".pdf")


async def test_save(tmp_path, monkeypatch):
    report = await write_report(result())
    for suffix in FORMATS:
        save(report, tmp_path / f"report{suffix}")
    assert Report.model_validate_json((tmp_path / "report.json").read_bytes()) == report
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(ConfigurationError, match=r"\.docx"):
        save(report, tmp_path / "report.rtf")
    monkeypatch.setitem(sys.modules, "typst", None)
    with pytest.raises(ConfigurationError, match=r"\[export\]"):
        to_pdf(report)


@pytest.mark.parametrize(
    ("style", "full", "bare"),
    [
        ("apa", "Norvolt Energy. (2024, September 3). The Norvolt home battery. norvolt.example. ",
         "Kestrel battery tested. (n.d.). review.example. "),
        ("mla", "Norvolt Energy. “The Norvolt home battery.” norvolt.example, 3 Sept. 2024, ",
         "“Kestrel battery tested.” review.example, "),
        ("chicago", "Norvolt Energy. “The Norvolt home battery.” norvolt.example. September 3, 2024. ",
         "“Kestrel battery tested.” review.example. n.d. "),
        ("harvard", "Norvolt Energy (2024) The Norvolt home battery. Available at: ",
         "Kestrel battery tested (no date) Available at: "),
        ("ieee", "Norvolt Energy, “The Norvolt home battery,” norvolt.example, Sep. 3, 2024. [Online]. Available: ",
         "“Kestrel battery tested,” review.example. [Online]. Available: "),
    ],
)  # fmt: skip
async def test_references(style, full, bare):
    references = (await write_report(result(), references=style)).references
    assert [reference.text for reference in references[:2]] == [full + SOURCES[0].url, bare + SOURCES[1].url]


async def test_figures_hold_the_sources_own_values():
    table, chart = (await write_report(result(), comparing(CYCLES))).figures
    assert (table.columns, table.rows[1].cells) == (["Model", "Capacity", "Price"], ["Kestrel", "10 kWh", "$6,300"])
    assert [(row.cells, row.bar) for row in chart.rows] == [
        (["Norvolt", "6,000 cycles"], 1),
        (["Kestrel", "4,500 cycles"], 0.75),
    ]
    assert (await write_report(result(), comparing(CYCLES), figures=False)).figures == []


@pytest.mark.parametrize(
    "change", [{"value": "4,600 cycles"}, {"value": "500 cycles"}, {"label": "Siemens"}, {"fact": 1}, {"fact": 330}]
)
async def test_a_chart_with_an_unsupported_point_is_not_drawn(change):
    report = await write_report(result(), comparing([CYCLES[0], CYCLES[1] | change]))
    assert [figure.title for figure in report.figures] == ["Home batteries"]


@pytest.mark.parametrize(("values", "bars"), [(["5 GB", "700 MB"], [[None, None]]), (["700 MB", "5 GB"], [])])
async def test_mixed_units_get_no_bars_and_crossed_values_no_figure(values, bars):
    text = "Norvolt logs 5 GB and Kestrel logs 700 MB, of 9 GB."
    points = [
        {"label": name, "value": value, "fact": 1} for name, value in zip(["Norvolt", "Kestrel"], values, strict=True)
    ]
    model = Writer(f"{text} [1]", Comparisons={"comparisons": [{"title": "Logs", "points": points}]})
    report = await write_report(result(facts=[fact(text)]), model)
    assert [[row.bar for row in figure.rows] for figure in report.figures] == bars


@pytest.mark.parametrize("data", [_PIXEL, b"<svg onload='x'/>"], ids=["png", "svg"])
async def test_an_illustration_is_labelled_and_a_bad_one_costs_only_itself(serve, data):
    async def draw(request):
        assert request.path == "/images/generations"
        return web.json_response({"created": 0, "data": [{"b64_json": base64.b64encode(data).decode()}]})

    report = await write_report(result(), illustrator=OpenAIImages("painter", base_url=await serve(draw)))
    report = Report.model_validate_json(report.model_dump_json())
    labelled = ["generatedbyanimagemodel" in shown(report, suffix) for suffix in (".md", ".html", ".pdf", ".docx")]
    assert labelled == [data == _PIXEL] * 4
    assert [failure.target for failure in report.failures] == ([] if data == _PIXEL else ["illustration"])


def test_graphml():
    graph = networkx.parse_graphml(to_graphml(troubled(query="a & <b>\x00")))
    kinds = [kind for _, kind in graph.nodes(data="kind")]
    assert [kinds.count(kind) for kind in ("source", "fact", "entity")] == [3, 7, 2]
    assert graph.edges["fact6", "fact7"]["kind"] == "contradicts"
    assert graph.edges["source1", "fact1"]["quote"] == FACTS[0].content
    assert graph.graph["query"] == "a & <b>"


async def test_a_mark_never_starts_a_line_of_a_pdf():
    false = " ".join(f"Norvolt lasts {'very ' * (n % 7)}long, for {n} weeks [1]." for n in range(11, 90))
    report = await write_report(result(), Writer(f"Norvolt lasts 6,000 cycles [1]. {false}"), unsupported="mark")
    text = "\n".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(to_pdf(report)))
    assert text.count("[unverified]") > 60
    assert not [line for line in text.splitlines() if line.strip().startswith("[un")]
