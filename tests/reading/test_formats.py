import textwrap
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from definable_research.core.errors import ReadError
from definable_research.core.text import one_line
from definable_research.reading.formats import parse_bytes, parse_file, parse_text

FIRST = (
    "The harbour at Velmar handles grain and timber, and its traffic has grown in each of the last ten years "
    "under the Velmar Port Authority. The quay was rebuilt after the flood and now takes four ships at once."
)
SECOND = "Tolls rose in spring, when the council voted to deepen the channel and to pay for the work by itself."


def texts(page):
    return [block.text for block in page.blocks]


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return parse_file(tmp_path / name)

    return write_and_read


def test_markdown(read):
    page = read(
        "notes.MD",
        '---\r\ntitle: "Port: notes"\r\ndate: 2024-03-05\r\n---\r\n# Tolls\r\n\r\nA **toll** of `14` [crowns](http://a.test).[^1]'
        "\r\n\r\n- Grain\r\n\r\n| Ship | Toll |\r\n|---|---|\r\n| Barge | 9 |\r\n\r\n[^1]: Smith.",
    )
    assert (page.title, page.published) == ("Port: notes", date(2024, 3, 5))
    assert texts(page) == ["Tolls", "A toll of 14 crowns.", "Grain", "Ship | Toll", "Barge | 9"]
    assert (page.blocks[-1].labelled, page.blocks[-1].section) == ("Ship: Barge | Toll: 9", "Tolls")


def test_a_file_is_known_by_its_uri_and_name(read, tmp_path):
    page = read("my notes.TXT", "Not found.")
    assert (page.url, page.title, page.text) == ((tmp_path / "my notes.TXT").as_uri(), "my notes.TXT", "Not found.")


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
@pytest.mark.parametrize("width", [40, 60, 72, 80, 100])
def test_wrapped_lines_join(read, name, width):
    assert texts(read(name, "\n\n".join(textwrap.fill(text, width) for text in (FIRST, SECOND)))) == [FIRST, SECOND]


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_one_line_paragraphs_stay_apart(read, name):
    lines = ["Report on the port", FIRST, SECOND, "Toll: 14 crowns", "Depth: 9 m"]
    assert texts(read(name, "\n".join(lines))) == lines


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_terminal_colours_and_padding_are_dropped(read, name):
    assert read(name, "\x1b[32mAll tests passed.\x1b[0m\0").text == "All tests passed."


def test_plain_text_keeps_what_looks_like_markup():
    assert parse_text("Use <name> for 2*3*4 & more.", "u", " A\ntitle").text == "Use <name> for 2*3*4 & more."


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("The café’s crème costs €5 – “cheap”.", code) for code in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        ("Привет, это наш новый отчёт.", "cp1251"),
        ("東京は日本の首都です。", "cp932"),
    ],
)
def test_file_encodings(read, text, encoding):
    assert read("a.txt", text.encode(encoding)).text == text


def test_unreadable_files_say_why(read, tmp_path):
    for name, content, reason in [
        ("a.txt", " \n", "no readable text"),
        ("a.md", "", "no readable"),
        ("a.exe", "x", "kind"),
    ]:
        with pytest.raises(ReadError, match=reason):
            read(name, content)
    with pytest.raises(ReadError, match="No such file"):
        parse_file(tmp_path / "missing.md")


def test_pdf(make_pdf):
    pages = [["Port report", *textwrap.wrap(text, 70), str(n)] for n, text in enumerate((FIRST, SECOND, "End."), 1)]
    data = make_pdf(*pages, info="/Title (Tolls) /Author (Desk) /CreationDate (D:20240305120000Z)")
    page = parse_bytes(data, "https://a.test/download", media_type="text/html")
    assert (page.title, page.author, page.published) == ("Tolls", "Desk", date(2024, 3, 5))
    assert [(block.text, block.location) for block in page.blocks] == [
        ("Port report", "page 1"), (FIRST, "page 1"), (SECOND, "page 2"), ("End.", "page 3"),
    ]  # fmt: skip


def test_pdfs_are_read_from_many_threads(make_pdf):
    with ThreadPoolExecutor(8) as threads:
        pages = threads.map(lambda n: parse_bytes(make_pdf([f"Number {n}."]), ""), range(50))
    assert [page.text for page in pages] == [f"Number {n}." for n in range(50)]


def test_a_scan_says_that_it_has_no_text(make_pdf):
    with pytest.raises(ReadError, match="no text"):
        parse_bytes(make_pdf([]), "")


@pytest.mark.parametrize(
    ("data", "media_type", "reason"),
    [
        (b"PK\x03\x04 names", "text/html", "ZIP"),
        (b"\x89PNG\r\n", "", "image"),
        (b"<svg><text>Logo</text></svg>", "image/svg+xml", "image"),
        (bytes(range(256)) * 8, "application/octet-stream", "binary"),
        (b"%PDF-1.4 cut short", "", "damaged"),
    ],
    ids=range(5),
)
def test_other_files_are_skipped_with_a_reason(data, media_type, reason):
    with pytest.raises(ReadError, match=reason):
        parse_bytes(data, "", media_type=media_type)


PIECES = [f"<{tag}>" for tag in ("table", "tr", "td", "th", "br", "dt", "dd", "sup", "h1", "/p", "pre", "frameset")]
PIECES += ["[1]", "B.", *"#|-*a\x1b\u200b"]


@given(
    st.lists(st.sampled_from([*PIECES, "\n", " ", "<td rowspan=3>"])), st.sampled_from(["html", "markdown", "plain"])
)
def test_any_markup_gives_clean_blocks_or_a_read_error(pieces, kind):
    with suppress(ReadError):
        page = parse_bytes("".join(pieces).encode(), "", media_type=f"text/{kind}")
        assert all(block.text and block.text == one_line(block.text) for block in page.blocks)
