import zipfile
from datetime import datetime

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from definable_research.core.errors import ReadError
from definable_research.documents import DocumentLibrary, files, office
from definable_research.documents.files import read_file

PRICES = "City,Plan,Price\nZürich,Pro,20\nMünchen,Team,35\n"
ROWS = ["City: Zürich | Plan: Pro | Price: 20", "City: München | Plan: Team | Price: 35"]


def rows(path):
    return [(block.location, block.labelled) for block in read_file(path).blocks if block.labelled]


@pytest.mark.parametrize(
    ("data", "first"),
    [
        (PRICES.encode(), 2),
        (PRICES.encode("utf-8-sig"), 2),
        (PRICES.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"), 2),
        (PRICES.replace(",", ";").encode("cp1252"), 2),
        (("sep=|\n" + PRICES.replace(",", "|")).encode(), 2),
        (("Prices, by city\n\n" + PRICES.replace(",", ";") + ";;\n").encode(), 4),
        (("Prices,,\nAs of,March,\n,,\n" + PRICES).encode(), 5),
    ],
)
def test_csv_as_people_save_it(tmp_path, data, first):
    (tmp_path / "P.CSV").write_bytes(data)
    assert rows(tmp_path / "P.CSV") == [(f"row {first + n}", row) for n, row in enumerate(ROWS)]


@pytest.mark.parametrize(
    ("text", "labelled"),
    [
        ("Item;Cost\nTea;1,5\nCake;2,25\n", ["Item: Tea | Cost: 1,5", "Item: Cake | Cost: 2,25"]),
        (",2023,2024\nSales,,9\nCosts,4,5\n", ["Sales | 2024: 9", "Costs | 2023: 4 | 2024: 5"]),
        ('Item,Note\nTea,"hot,\nsweet"\n', ["Item: Tea | Note: hot, sweet"]),
        ("Item,Weight\n,kg\nTea,2\nCake,3\n", ["Item: Tea | Weight (kg): 2", "Item: Cake | Weight (kg): 3"]),
        ("Tea,1.5\nCake,2.25\n", []),
    ],
)
def test_column_names(tmp_path, text, labelled):
    (tmp_path / "a.csv").write_text(text)
    assert [row for _, row in rows(tmp_path / "a.csv")] == labelled


def test_xlsx(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Sales"
    for row in (["Quarterly report"], [], ["Day", "Growth", "Total", "Zip"], [datetime(2026, 3, 1), 0.07, 1200.5, 501]):
        sheet.append(row)
    sheet["B4"].number_format, sheet["C4"].number_format, sheet["D4"].number_format = "0%", "[$€-407]#,##0.00", "00000"
    hidden = book.create_sheet("Scratch")
    hidden["A1"], hidden.sheet_state = "secret", "hidden"
    book.save(path := tmp_path / "a.xlsx")
    assert rows(path) == [("Sales, row 4", "Day: 2026-03-01 | Growth: 7% | Total: 1200.5 € | Zip: 00501")]
    assert "secret" not in read_file(path).text
    monkeypatch.setattr(office, "MAX_CELLS", 5)
    with pytest.raises(ReadError, match="more than 5 cells"):
        read_file(path)


def test_docx(tmp_path):
    document = docx.Document()
    document.add_heading("Leave policy", 1)
    paragraph = document.add_paragraph("Staff get ")
    for change in ("del><w:r><w:delText>20</w:delText></w:r></w:del", "ins><w:r><w:t>25</w:t></w:r></w:ins"):
        paragraph._p.append(parse_xml(f"<w:{change}>".replace(">", f" {nsdecls('w')}>", 1)))
    paragraph.add_run(" days.")
    paragraph.add_run(" Secret.").font.hidden = True
    document.add_paragraph("Ask first", "List Bullet").runs[0]._r.insert(
        0, parse_xml(f"<w:lastRenderedPageBreak {nsdecls('w')}/>")
    )
    table = document.add_table(2, 2)
    for n, text in enumerate(["Grade", "Days", "Senior", "30"]):
        table.cell(n // 2, n % 2).text = text
    document.save(path := tmp_path / "a.DOCX")
    page = read_file(path)
    assert page.title == "Leave policy"
    assert [(b.kind, b.labelled or b.text, b.location, b.section) for b in page.blocks[1:]] == [
        ("text", "Staff get 25 days.", "page 1", "Leave policy"),
        ("item", "Ask first", "page 2", "Leave policy"),
        ("row", "Grade | Days", "page 2", "Leave policy"),
        ("row", "Grade: Senior | Days: 30", "page 2", "Leave policy"),
    ]


async def test_pptx(tmp_path):
    deck = pptx.Presentation()
    draft, slide = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(2))
    draft.shapes.title.text = "Draft roadmap"
    draft.element.set("show", "0")
    slide.shapes.title.text, slide.placeholders[1].text = "Roadmap", "Launch in May"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    table = slide.shapes.add_table(2, 2, 0, 0, 90, 90).table
    for n, text in enumerate(["Team", "Size", "Core", "8"]):
        table.cell(n // 2, n % 2).text = text
    slide.notes_slide.notes_text_frame.text = "Mention the budget."
    deck.save(tmp_path / "a.pptx")
    library = DocumentLibrary([tmp_path])
    page = await library.read((await library.search("launch"))[0])
    texts = ["Roadmap", "Launch in May", "Grouped", "Team | Size", "Team: Core | Size: 8", "Mention the budget."]
    assert [(block.location, block.labelled or block.text) for block in page.blocks] == [("slide 2", t) for t in texts]


def test_a_zip_bomb_is_refused(tmp_path):
    path = tmp_path / "bomb.docx"
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb,
        bomb.open("word/a.xml", "w") as part,
    ):
        for _ in range(files.MAX_XML_BYTES // 1_000_000 + 1):
            part.write(b" " * 1_000_000)
    with pytest.raises(ReadError, match="unzips to more than"):
        read_file(path)


def test_a_protected_file_says_so(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(500))
    with pytest.raises(ReadError, match="password"):
        read_file(tmp_path / "a.xlsx")


def test_long_column_names_cannot_multiply_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_CHARS", 10_000)
    (tmp_path / "a.csv").write_text(f"{'a' * 100},{'b' * 100}\n" + "1,2\n" * 100)
    with pytest.raises(ReadError, match="its text is larger"):
        read_file(tmp_path / "a.csv")
