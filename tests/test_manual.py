import re
from urllib.parse import unquote, urlsplit

import pytest

from tests.manual import PAGES, README, ROOT, anchors, links
from unmingle.base.progress import Stage
from unmingle.jobs.settings import Settings
from unmingle_app.cli.failures import Status


def broken_links(page):
    for link in links(page):
        parts = urlsplit(link)
        target = page.parent / unquote(parts.path) if parts.path else page
        if parts.scheme:
            continue
        if not target.exists() or (parts.fragment and parts.fragment not in anchors(target)):
            yield link


def variables(files):
    texts = (path.read_text(encoding="utf-8") for path in files)
    return {name for text in texts for name in re.findall(r"UNMINGLE_[A-Z_]+", text)}


@pytest.mark.parametrize("page", [README, ROOT / "CHANGELOG.md", *PAGES], ids=lambda p: p.name)
def test_every_relative_link_resolves(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `a.b` isn't\n[1](#the-ab-isnt) [2](page.md#b) ![3](c.png)\n```\n# b\n```\n"
        "| a |\n|---|\n| [4](d.md) |\n"
    )
    assert list(broken_links(page)) == ["page.md#b", "c.png", "d.md"]


def test_the_readme_lists_every_page():
    assert {page.relative_to(ROOT).as_posix() for page in PAGES} - set(links(README)) == set()


def test_every_exit_status_is_documented():
    text = (ROOT / "docs/cli.md").read_text(encoding="utf-8")
    assert [status for status in Status if f"\n| {status} |" not in text] == []


def test_every_setting_is_documented():
    fields = {f"UNMINGLE_{name.upper()}" for name in Settings.model_fields}
    sources = (path for top in ("app", "unmingle", "worker") for path in (ROOT / top).rglob("*.py"))
    assert variables(PAGES) == fields | variables(sources)


def test_every_stage_of_progress_is_documented():
    text = (ROOT / "docs/metrics.md").read_text(encoding="utf-8")
    assert [stage for stage in Stage if f"`{stage}`" not in text] == []
