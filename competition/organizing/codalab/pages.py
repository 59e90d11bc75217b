"""A bundle's page as Markdown."""

from pathlib import Path

from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from markdownify import MarkdownConverter

from competition.organizing.codalab.paths import in_bundle
from competition.organizing.text_files import read_text, require_page_length
from competition.specs.fields import MAX_MARKDOWN_LENGTH
from tasks_data.base.errors import InputError, as_input_error, listing

_EMBEDDED = ("iframe", "video", "audio", "embed", "object", "form", "svg")


def read_page(root: Path, name: str) -> tuple[str, list[str]]:
    """The page's Markdown, and sentences on what it lost. Raises InputError if it is unusable."""
    path = in_bundle(root, name)
    if not path.is_file():
        raise InputError(f"{name} is not a file.")
    text = read_text(path, name)
    with as_input_error(f"{name} cannot be converted"):
        is_html = path.suffix.lower() in (".html", ".htm")
        markdown, losses = _from_html(text) if is_html else (text, _losses_of_markdown(text))
    require_page_length(markdown, name)
    return markdown, losses


def _from_html(text: str) -> tuple[str, list[str]]:
    document = BeautifulSoup(f"<div>{text}</div>", "html.parser")
    lost = [*document(_EMBEDDED), *document.select('img[src^="data:"]')]
    embedded = [str(tag.get("src", f"<{tag.name}>"))[:60] for tag in lost]
    for tag in (*lost, *document("title")):
        tag.extract()
    converter = MarkdownConverter(
        heading_style="atx", escape_underscores=False, table_infer_header=True
    )
    losses = [f"Embedded content: {listing(embedded)}."] if embedded else []
    return converter.convert_soup(document).strip() + "\n", losses


def _losses_of_markdown(text: str) -> list[str]:
    blocks = MarkdownIt("commonmark").parse(text[:MAX_MARKDOWN_LENGTH])
    kinds = {token.type for block in blocks for token in (block, *(block.children or ()))}
    has_html = kinds & {"html_block", "html_inline"}
    return ["The effect of its HTML tags, which the site shows as text."] if has_html else []
