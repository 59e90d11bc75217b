"""Renders organizers' Markdown, with maths between dollar signs, as sanitized HTML."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup, escape
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from competition.base.hidden_markdown import without_hidden_parts
from competition.base.markdown_links import file_name, page_key, relative_path

_MATHML_TAGS = (
    "math menclose mfrac mi mn mo mover mpadded mphantom mroot mrow mspace msqrt mstyle msub "
    "msubsup msup mtable mtd mtext mtr munder munderover"
)
_MATHML_ATTRIBUTES = (
    "accent columnalign display displaystyle fence form linethickness lspace mathvariant maxsize "
    "minsize movablelimits notation rspace scriptlevel stretchy width"
)
_HEADINGS = [f"h{level}" for level in range(1, 7)]
_CONVERTIBLE_ENVIRONMENTS = {"aligned": "align*", "gathered": "matrix"}
_ENVIRONMENT = re.compile(rf"(\\begin|\\end)\s*\{{({'|'.join(_CONVERTIBLE_ENVIRONMENTS)})\}}")
_ALIGNMENTS = {
    "text-align:left": "text-start",
    "text-align:center": "text-center",
    "text-align:right": "text-end",
}


_MACRO = re.compile(r"\\(?:(?:re)?new(?:command|environment)|DeclareMathOperator|def)(?![a-zA-Z])")

MAX_LINK_CHARACTERS = 500_000
"""For all of a text's links together. One long reference could otherwise be cited without end."""


@dataclass(frozen=True)
class Links:
    """Where a text's links lead: the site's sub-path, and URLs by `page_key` and by image name."""

    root: str = ""
    pages: tuple[tuple[str, str], ...] = ()
    images: tuple[tuple[str, str], ...] = ()


def _mathml(latex: str, options: dict[str, Any]) -> str:
    if _MACRO.search(latex):  # Nested macros would expand without limit.
        return f"<code>{escape(latex)}</code>"
    known = _ENVIRONMENT.sub(
        lambda each: f"{each[1]}{{{_CONVERTIBLE_ENVIRONMENTS[each[2]]}}}", latex
    )
    try:
        return convert(known, display="block" if options["display_mode"] else "inline")
    except Exception:  # noqa: BLE001  Its errors share no base class.
        return f"<code>{escape(latex)}</code>"


def _align_by_class(state: StateCore) -> None:
    """The site's content security policy forbids the styles with which cells are aligned."""
    for token in state.tokens:
        if style := token.attrs.pop("style", None):
            token.attrSet("class", _ALIGNMENTS[str(style)])


def _resolve_links(state: StateCore) -> None:
    links, spent = state.env["links"], 0
    pages, images = dict(links.pages), dict(links.images)
    for token in (token for block in state.tokens for token in block.children or ()):
        if token.type not in ("image", "link_open"):
            continue
        spent += sum(len(str(value)) for value in token.attrs.values())
        if spent > MAX_LINK_CHARACTERS:
            token.attrs = {"title": "This text has too many links."}
        elif token.type == "link_open":
            token.attrs["href"] = _link_target(str(token.attrs["href"]), links.root, pages, images)
        elif url := images.get(file_name(relative_path(str(token.attrs["src"])) or "")):
            token.attrs["src"] = url
        else:
            # The site loads nothing from elsewhere, so another site's image becomes a link to it.
            source = str(token.attrs["src"])
            token.attrs = {"href": source} if source.startswith(("http:", "https:")) else {}


def _link_target(href: str, root: str, pages: dict[str, str], images: dict[str, str]) -> str:
    if href.startswith("/") and not href.startswith(("//", f"{root}/")):
        return root + href
    path = relative_path(href) or ""
    url = images.get(file_name(path)) or pages.get(page_key(path))
    return url + "".join(href.partition("#")[1:]) if url else href


def _render_image(self: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """An image that the site does not have shows as its description."""
    token = tokens[index]
    if "src" in token.attrs:
        return self.image(tokens, index, *rest)
    text = escape(self.renderInlineAsText(token.children, *rest) or "An image")
    return f"<a{self.renderAttrs(token)}>{text}</a>" if token.attrs else f"<em>{text}</em>"


_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["table", "strikethrough"])
    .use(footnote_plugin, inline=False)
    .use(anchors_plugin, max_level=len(_HEADINGS))
    # So that "$5 or $10" stays text.
    .use(
        dollarmath_plugin,
        renderer=_mathml,
        allow_space=False,
        allow_digits=False,
        allow_labels=False,
        double_inline=True,
    )
)
_PARSER.core.ruler.push("align_by_class", _align_by_class)
_PARSER.core.ruler.push("resolve_links", _resolve_links)
_PARSER.add_render_rule("image", _render_image)
_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS | {"section", *_MATHML_TAGS.split()},
    attributes=nh3.ALLOWED_ATTRIBUTES
    | {tag: set(_MATHML_ATTRIBUTES.split()) for tag in _MATHML_TAGS.split()}
    | {tag: nh3.ALLOWED_ATTRIBUTES.get(tag, set()) | {"id"} for tag in ("a", "li", *_HEADINGS)},
    allowed_classes={
        "section": {"footnotes"},
        **{cell: set(_ALIGNMENTS.values()) for cell in ("td", "th")},
    },
    # They may scroll, which the keyboard can do only with the focus on them.
    set_tag_attribute_values={tag: {"tabindex": "0"} for tag in ("pre", "table")},
)


@lru_cache(maxsize=128)
def render_markdown(text: str, links: Links, key: int | None = None) -> Markup:
    """`key` keeps apart the footnotes of several texts on one page."""
    environment = {"links": links, **({"docId": str(key)} if key else {})}
    return Markup(_CLEANER.clean(_PARSER.render(without_hidden_parts(text), environment)))
