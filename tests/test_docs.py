"""Every Python block in the README and docs runs, offline."""

import ast
import asyncio
import inspect
import sys
from types import ModuleType

import pytest
from markdown_it import MarkdownIt

from tests.offline.world import ROOT, world  # noqa: F401

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def python_blocks(page):
    """Padded, so that a traceback gives the page's own line numbers."""
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return ["\n" * (token.map[0] + 1) + token.content for token in tokens if token.info.strip() == "python"]


def run_page(page, namespace):
    with asyncio.Runner() as runner:
        for block in python_blocks(page):
            outcome = eval(compile(block, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), namespace)
            if inspect.iscoroutine(outcome):
                runner.run(outcome)


@pytest.mark.usefixtures("world")
@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
async def test_the_page_runs(page, monkeypatch):
    monkeypatch.setitem(sys.modules, "docs_page", module := ModuleType("docs_page"))
    await asyncio.to_thread(run_page, page, vars(module))  # this loop stays free to serve the model


@pytest.mark.parametrize("line", ["1 / 0", "await asyncio.sleep(0); 1 / 0"])
def test_a_broken_block_fails(line, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```python\nimport asyncio\n```\n\n- In a list:\n\n  ```python\n  {line}\n  ```\n")
    with pytest.raises(ZeroDivisionError):
        run_page(page, {})
