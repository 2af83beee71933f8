"""The README and the pages in docs/, as GitHub reads them."""

import re
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

from tests.acceptance.processes import environment

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").rglob("*.md"))


def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def examples(page, language):
    return [each.content for each in _tokens(page) if (each.type, each.info) == ("fence", language)]


def shell(script, env=None):
    """What an example prints. It must succeed."""
    env = (env or environment()) | {"no_proxy": "127.0.0.1"}
    return subprocess.check_output(["bash", "-euo", "pipefail", "-c", script], env=env, text=True)


def links(page):
    """The target of every link and picture."""
    spans = (span for token in _tokens(page) for span in token.children or [])
    return [target for span in spans if (target := span.attrGet("href") or span.attrGet("src"))]


def anchors(page):
    tokens, seen = _tokens(page), Counter()
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            text = "".join(span.content for span in heading.children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1
