import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "starting_kit/README.md"]
PACKAGES = [path.parent.name for path in ROOT.glob("*/__init__.py")]


def inline_tokens(page):
    blocks = MarkdownIt().enable("table").parse(page.read_text())
    return [token for block in blocks for token in block.children or ()]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_names_only_pages_headings_and_source_files_that_exist(page):
    broken = []
    for token in inline_tokens(page):
        link = token.attrs.get("href") or token.attrs.get("src")
        if link and ":" not in link:
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(link)
        is_source = re.fullmatch(rf"({'|'.join([*PACKAGES, 'tests'])})/[a-z_/]+\.py", token.content)
        if is_source and page.name != "CHANGELOG.md" and not (ROOT / token.content).exists():
            broken.append(token.content)
    assert broken == []


def test_the_readme_lists_every_page():
    links = {token.attrs.get("href") for token in inline_tokens(ROOT / "README.md")}
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} - links == set()
