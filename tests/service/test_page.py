"""The page's main paths, in Chromium."""

import re
import shutil
from pathlib import Path

import pytest

from tests.service.harness import MARKUP, PATIENCE, QUESTION, SENTENCE, TWO_WAVES, UNANSWERABLE, eventually

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
expect = playwright.expect
expect.set_options(timeout=PATIENCE * 1000)

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
QUIET += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
COST = "How much will the new ferry cost?"


@pytest.fixture(scope="module")
def browser(missing):
    if not (program := next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)):
        missing("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a page, which may raise no error, break no rule of its policy, and load nothing from elsewhere."""
    contexts, faults = [], []

    def visit(client, job="", **options):
        contexts.append(browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options))
        page, home = contexts[-1].new_page(), str(client.base_url)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: home in request.url or faults.append(request.url))
        page.goto(f"{home}/#{job.rpartition('/')[2]}")
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults


def ask(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")


def tab_to(page, name):
    for _ in range(80):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent").startswith(name):
            return
    pytest.fail(f"{name} cannot be reached by keyboard")


def test_from_question_to_quote_and_context_by_keyboard(visit, ferry):
    page = visit(ferry)
    expect(page.get_by_label("Question")).to_be_focused()
    page.keyboard.type(f"{COST}\n")
    expect(page.locator(".conflict > div")).to_contain_text(["million", "million"])
    assert {"18.5", "21"} == set(page.locator(".conflict mark").all_inner_texts())
    left, right = (side.bounding_box() for side in page.locator(".conflict > div").all())
    assert left["y"] == right["y"] and left["x"] < right["x"]

    tab_to(page, "Quote from source")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").locator("blockquote")).to_contain_text("The new ferry will cost $")
    page.keyboard.press("Escape")
    expect(page.locator(".citation").first).to_be_focused()

    tab_to(page, "Report")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".graph path.disputed")).to_have_count(1)
    tab_to(page, "The new ferry will cost")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("million")
    page.keyboard.press("Escape")

    page.get_by_role("tab", name="Context").click()
    page.get_by_role("button", name="Copy context").click()
    expect(page.locator("#toast")).to_have_text("Copied")
    result = ferry.get(f"/v1/research/{page.url.partition('#')[2]}").json()["result"]
    assert page.evaluate("navigator.clipboard.readText()") == result["context"]


def test_exporting_reopening_and_deleting_on_a_dark_phone(visit, ferry):
    question = "How many passengers will the ferry carry?"
    job, _ = ferry.research(question)
    page = visit(ferry, viewport={"width": 360, "height": 740}, color_scheme="dark", is_mobile=True, has_touch=True)
    page.get_by_role("button", name="History").tap()
    page.get_by_role("link", name=question).tap()
    expect(page.locator(".report")).to_contain_text("240 passengers")
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, re.findall(r"\d+", background))) < 50
    for name in ("Graph", "Context", "Report"):
        page.get_by_role("tab", name=name).tap()
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.get_by_text("Export").tap()
    with page.expect_download() as download:
        page.get_by_role("button", name="Markdown").tap()
    assert "240 passengers" in Path(download.value.path()).read_text(encoding="utf-8")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").tap()
    expect(page.get_by_label("Question")).to_be_visible()
    assert ferry.get(job).status_code == 404


def test_progress_shows_while_it_runs_and_can_be_cancelled(visit, api, outside):
    outside.holds = lambda query: query == UNANSWERABLE
    page = visit(api, api.start(TWO_WAVES))
    expect(page.locator(".topic")).to_have_text([QUESTION, UNANSWERABLE])
    expect(page.locator(".source")).to_have_count(2)
    expect(page.locator(".wave").first).to_contain_text("% new")
    eventually(lambda: outside.held)
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".summary")).to_have_text("Cancelled")
    expect(page.locator("#history li").first).to_contain_text("cancelled")


def test_page_text_stays_text_and_gaps_reports_and_chat_show(visit, api, outside):
    gap = "Where do pelicans nest?"
    job, result = api.research(f"{QUESTION} {MARKUP}", sub_questions=[QUESTION, gap])
    page = visit(api, job)
    expect(page.locator(".gaps")).to_contain_text(gap)
    for place in ("h1", ".trail", ".report", "#history"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    outside.model.replies = [f"{result['facts'][0]['content']} [1]"]
    page.get_by_role("button", name="Write report").click()
    expect(page.locator(".verdict")).to_contain_text("Every sentence was checked")
    page.get_by_role("tab", name="Chat").click()
    page.get_by_label("Follow-up question").fill("How long does it last?")
    page.keyboard.press("Enter")
    page.locator(".turns .citation").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("Norvolt battery")
    assert page.locator("main img, dialog img").count() == 0 and page.evaluate("window.broken") is None


def test_uploading_and_a_refusal(visit, api):
    page = visit(api)
    notes = {"name": "memo.md", "mimeType": "text/markdown", "buffer": b"The Norvolt battery lasts 9,100 cycles."}
    page.get_by_label("Add files").set_input_files(notes)
    expect(page.get_by_role("checkbox", name="memo.md")).to_be_checked()
    ask(page, "???")
    expect(page.locator("#toast")).to_contain_text("the question is empty")
    ask(page, QUESTION)
    expect(page.locator(".report")).to_contain_text("9,100")
    page.get_by_role("link", name="New research").click()
    page.get_by_role("button", name="Remove memo.md").click()
    eventually(lambda: "memo.md" not in api.get("/v1/documents").text)


def test_a_token_is_asked_for_and_a_restart_is_ridden_out(visit, run, outside):
    token = "a-long-enough-secret"
    outside.holds = lambda query: True
    with (server := run("serve", "--port", 0, *outside.search_flags, token=token)).client() as client:
        page = visit(client)
    for attempt, hint in [("wrong", "kept in this tab"), (token, "not accepted")]:
        expect(page.get_by_role("dialog")).to_contain_text(hint)
        page.get_by_label("Token", exact=True).fill(attempt)
        page.keyboard.press("Enter")
    ask(page, QUESTION)
    eventually(lambda: outside.held)
    server.kill()
    expect(page.locator(".summary")).to_contain_text("Reconnecting")
    outside.holds = lambda query: False
    run("serve", "--port", client.base_url.port, *outside.search_flags, token=token)
    expect(page.locator(".report")).to_contain_text(SENTENCE)
