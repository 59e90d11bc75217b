"""The files to which organizers' Markdown refers. Only a file's name counts, not its folder."""

import unicodedata
from collections.abc import Iterator
from pathlib import PureWindowsPath
from urllib.parse import unquote

from markdown_it import MarkdownIt

from competition.base.hidden_markdown import without_hidden_parts


def image_paths(markdown: str) -> Iterator[str]:
    """The paths of the images that a text shows, except those on other sites."""
    blocks = MarkdownIt("commonmark").parse(without_hidden_parts(markdown))
    tokens = (token for block in blocks for token in block.children or ())
    sources = dict.fromkeys(str(each.attrs["src"]) for each in tokens if each.type == "image")
    return filter(None, map(relative_path, sources))


def relative_path(target: str) -> str | None:
    """The path in a link's target, unless that names a site or is only an anchor."""
    path = target.partition("#")[0].partition("?")[0]
    if not path or path.startswith("/") or ":" in path:
        return None
    return unquote(path).replace("\\", "/")


def file_name(path: str) -> str:
    """A path's last part, as it is compared."""
    return unicodedata.normalize("NFC", PureWindowsPath(path).name).lower()


def page_key(name: str) -> str:
    """A key that is equal for the title Prizes and dates, and for pages/prizes-and-dates.md."""
    stem, dot, suffix = file_name(name).rpartition(".")
    is_page = dot and suffix in ("md", "markdown", "html", "htm")
    return "".join(each for each in (stem if is_page else stem + dot + suffix) if each.isalnum())
