import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
import zipfile
from datetime import date
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from definable_research.core.errors import ConfigurationError, ReadError, SearchError
from definable_research.core.pages import SearchResult
from definable_research.documents import DocumentLibrary, entries, workers


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


async def names(library, query, count=10):
    return [hit.url.rpartition("/")[2] for hit in await library.search(query, count)]


@pytest.fixture
def notes(tmp_path):
    files = {
        "kettle.md": "# Kettle\n\nIt is blue.\n\n## Warranty\n\nThe warranty lasts two years.",
        "toaster.TXT": "The toaster browns four slices at once.",
    }
    return write(tmp_path / "appliances", files)


@pytest.fixture
def parsed(monkeypatch):
    """The names of the files parsed so far. Parsing waits while `gate` is clear."""
    seen, read_file = SimpleNamespace(names=[], gate=threading.Event()), entries.read_file
    seen.gate.set()

    def watched(path):
        seen.names.append(path.name)
        assert seen.gate.wait(30)
        return read_file(path)

    monkeypatch.setattr(entries, "read_file", watched)
    return seen


@pytest.fixture
def large(tmp_path):
    """Enough text to be parsed by worker processes."""
    filler = "Some ordinary sentence fills this page.\n\n" * 250
    return write(tmp_path / "large", {f"{n}.txt": f"Marker code{n} is here.\n\n{filler}" for n in range(300)})


async def test_a_hit_has_its_best_passage_and_can_be_read(notes):
    library = DocumentLibrary([notes])
    (hit,) = await library.search("How long do warranties last?")
    assert (hit.url, hit.title) == ((notes / "kettle.md").as_uri(), "Kettle")
    assert hit.snippet == "The warranty lasts two years."
    page = await library.read(hit)
    assert page.collection == "appliances"
    assert page.text == "Kettle\nIt is blue.\nWarranty\nThe warranty lasts two years."
    assert await names(library, "zeppelin") == []


async def test_the_snippet_of_a_long_paragraph_starts_at_the_match():
    text = "Nothing happened that day. " * 60 + "The comet came in 1910."
    (hit,) = await DocumentLibrary([SearchResult("log", content=text)]).search("comet")
    assert hit.snippet == "The comet came in 1910."


@pytest.mark.parametrize(
    ("query", "name"), [("Kündigungsfristen", "de.txt"), ("电池续航多久？", "zh.txt"), ("столицы", "ru.txt")]
)
async def test_other_languages(tmp_path, query, name):
    files = {
        "de.txt": "Die Kündigungsfrist für den Vertrag ist auf drei Monate festgelegt.",
        "zh.txt": "这款手机的电池续航时间为两天。",
        "ru.txt": "Это самая большая столица в Европе, и она растёт.",
    }
    assert await names(DocumentLibrary([write(tmp_path, files)]), query) == [name]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(noise=st.text() | st.sampled_from(['" OR', "NOT", "terms:x*", "NEAR(", "'; DROP TABLE documents", "\0\ud800"]))
async def test_query_text_stays_text(notes, noise):
    assert "toaster.TXT" in await names(DocumentLibrary([notes]), f"{noise} toaster {noise}")


async def test_the_named_products_chapter_leads(tmp_path):
    chapter = "# Backups\n\nBackups are taken nightly. Restore a backup with one command."
    files = {
        "heron2/html/a.md": chapter,
        "heron2/html/index.md": "# Index\n\n" + "- backups\n- restore\n- tables\n- users\n" * 5,
        "heron2/html/news.md": "# Heron release notes\n\nHeron fixes a crash.\n\nHeron fixes a typo in backups.",
        "otter-docs/b.md": chapter + " Unlike in Heron, it is quick.",
    }
    library = DocumentLibrary([write(tmp_path, files) / "heron2/html", tmp_path / "otter-docs"])
    assert await names(library, "Heron backups", 1) == ["a.md"]
    assert await names(library, "Otter backups", 1) == ["b.md"]
    assert (await library.read((await library.search("Heron backups"))[0])).collection == "heron2"


async def test_identical_files_come_once(notes):
    write(notes, {"old/copy.txt": (notes / "toaster.TXT").read_text()})
    assert await names(DocumentLibrary([notes, notes / "toaster.TXT"]), "toaster") == ["toaster.TXT"]


async def test_hidden_files_and_links_out_are_skipped(notes, tmp_path):
    write(tmp_path, dict.fromkeys(["out/a.txt", "appliances/.b.txt", "appliances/.git/c.txt"], "The secret is out."))
    for name, target in {"a.txt": "../out/a.txt", "out": "../out", "b.txt": ".b.txt", "loop": "."}.items():
        (notes / name).symlink_to(target)
    os.mkfifo(notes / "pipe.txt")
    library = DocumentLibrary([notes])
    assert await names(library, "secret") == []
    with pytest.raises(ReadError):
        await library.read(SearchResult((tmp_path / "out/a.txt").as_uri()))


async def test_unreadable_files_are_listed_and_the_rest_go_on(notes):
    write(notes, {"broken.pdf": "%PDF-1.7 nonsense", "empty.md": "", "old.doc": "x", "logo.png": "x"})
    hits = await DocumentLibrary([notes]).search("toaster")
    assert len(hits) == 1
    assert [failure.partition(": ")[0] for failure in hits.failures] == [
        str(notes / name) for name in ("broken.pdf", "empty.md", "old.doc")
    ]


async def test_nothing_to_read_names_the_path(tmp_path, notes):
    write(tmp_path, {"pictures/a.png": "x", "blank/a.txt": ""})
    for item, message in [(tmp_path / "typo", "typo.*not exist"), (tmp_path / "pictures", "pictures"), (3, "not int")]:
        with pytest.raises(ConfigurationError, match=message):
            DocumentLibrary([notes, item])
    with pytest.raises(ConfigurationError, match=r"nothing readable in .*blank"):
        await DocumentLibrary([notes, tmp_path / "blank"]).search("toaster")


async def test_home_is_expanded(notes, monkeypatch):
    monkeypatch.setenv("HOME", str(notes.parent))
    assert await names(DocumentLibrary("~/appliances"), "toaster") == ["toaster.TXT"]


async def test_texts_in_memory_are_searched_and_never_cached(notes, tmp_path):
    memo = SearchResult("memo:1", "Memo", content="The zeppelin leaves at noon.", published="2026-03-01")
    pieces = [
        SimpleNamespace(page_content=text, metadata={"source": "atlas.pdf", "page": number})
        for number, text in enumerate(["Rivers run south.", "Glaciers are shrinking."])
    ]
    library = DocumentLibrary([notes, memo, *pieces], cache_dir=tmp_path / "cache")
    assert (await library.read((await library.search("zeppelin"))[0])).published == date(2026, 3, 1)
    page = await library.read((await library.search("glacier"))[0])
    assert (page.url, [block.location for block in page.blocks]) == ("atlas.pdf", ["page 1", "page 2"])
    stored = b"".join(path.read_bytes() for path in (tmp_path / "cache").iterdir())
    assert b"toaster" in stored and b"zeppelin" not in stored


async def test_changes_are_noticed(notes, parsed):
    library = DocumentLibrary([notes])
    await library.search("toaster")
    (notes / "kettle.md").unlink()
    write(notes, {"toaster.TXT": "It now grills.", "fan.md": "The fan spins."})
    assert await names(library, "warranty slices") == []
    assert sorted(await names(library, "grills spins")) == ["fan.md", "toaster.TXT"]
    assert len(parsed.names) == 4


async def test_a_cache_redoes_only_changed_files(notes, tmp_path, parsed):
    await DocumentLibrary([notes], cache_dir=tmp_path / "cache").search("toaster")
    parsed.names.clear()
    write(notes, {"toaster.TXT": "It now grills."})
    library = DocumentLibrary([notes], cache_dir=tmp_path / "cache")
    assert sorted(await names(library, "grills warranty")) == ["kettle.md", "toaster.TXT"]
    assert parsed.names == ["toaster.TXT"]


async def test_a_bad_cache_is_named(notes, tmp_path):
    with pytest.raises(ConfigurationError, match="cache_dir"):
        await DocumentLibrary([notes], cache_dir=notes / "kettle.md").search("toaster")
    await DocumentLibrary([notes], cache_dir=tmp_path / "cache").search("toaster")
    (stored,) = (tmp_path / "cache").iterdir()
    stored.write_bytes(b"junk" * 2000)
    with pytest.raises(ConfigurationError, match=stored.name):
        await DocumentLibrary([notes], cache_dir=tmp_path / "cache").search("toaster")


async def test_indexing_happens_once_and_outlives_a_deadline(notes, parsed):
    library = DocumentLibrary([notes])
    parsed.gate.clear()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(library.search("toaster"), 0.1)
    searches = asyncio.gather(*(names(library, "toaster") for _ in range(5)))
    parsed.gate.set()
    assert await searches == [["toaster.TXT"]] * 5
    assert sorted(parsed.names) == ["kettle.md", "toaster.TXT"]


async def test_closing_stops_indexing(notes, parsed):
    library = DocumentLibrary([notes])
    parsed.gate.clear()
    search = asyncio.create_task(library.search("toaster"))
    await asyncio.sleep(0.2)
    await library.aclose()
    parsed.gate.set()
    with pytest.raises(SearchError, match="closed"):
        await search
    assert len(parsed.names) == 1
    assert await names(library, "toaster") == ["toaster.TXT"]


async def test_a_crashed_parser_costs_one_file(large, monkeypatch):
    crash = (
        "e = w.file_entry; w.file_entry = lambda f: w.os._exit(1) if f.path.endswith('/7.txt') else e(f); w.serve(job)"
    )
    monkeypatch.setattr(workers, "_PROGRAM", workers._PROGRAM.replace("w.serve(job)", crash))
    hits = await DocumentLibrary([large]).search("marker", 1000)
    assert (len(hits), hits.failures) == (299, [f"{large / '7.txt'}: it crashed the parser"])


def start_script(tmp_path, folder, prelude=""):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import asyncio, time\nfrom definable_research.documents import DocumentLibrary, entries\n"
        f"{prelude}\nlibrary = DocumentLibrary({str(folder)!r}, cache_dir={str(tmp_path / 'cache')!r})\n"
        "print(len(asyncio.run(library.search('marker', 1000))))"
    )
    return subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)


def test_processes_share_a_cache_that_a_killed_one_left(tmp_path, large):
    with start_script(tmp_path, large) as victim:
        while victim.poll() is None and sum(path.stat().st_size for path in tmp_path.glob("cache/*3")) < 200_000:
            time.sleep(0.005)
        victim.kill()
    scripts = [start_script(tmp_path, large) for _ in range(2)]
    assert [script.communicate(timeout=120)[0] for script in scripts] == ["300\n"] * 2


def test_ctrl_c_does_not_wait_for_indexing(tmp_path, notes):
    stuck = "entries.read_file = lambda path: print(flush=True) or time.sleep(60)"
    with start_script(tmp_path, notes, stuck) as script:
        script.stdout.readline()
        script.send_signal(signal.SIGINT)
        assert script.wait(20) == -signal.SIGINT


async def test_a_missing_extra_names_its_install_command(notes, monkeypatch):
    monkeypatch.setitem(sys.modules, "docx", None)
    zipfile.ZipFile(notes / "a.docx", "w").close()
    (failure,) = (await DocumentLibrary([notes]).search("toaster")).failures
    assert failure.endswith('pip install ".[documents]"')
    with pytest.raises(ConfigurationError, match="docx is not installed"):
        DocumentLibrary([notes / "a.docx"])


async def test_a_text_is_not_screened_like_a_web_page():
    library = DocumentLibrary([SearchResult("policy", content="We use cookies to count visits.")])
    assert await names(library, "cookies") == ["policy"]


async def test_two_words_find_their_compound():
    assert await names(DocumentLibrary([SearchResult("a", content="Backups run nightly.")]), "back up") == ["a"]
