"""Renders organizers' Markdown, with maths between dollar signs, as sanitized HTML."""

from functools import lru_cache
from typing import Any

import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin

_MATHML_TAGS = (
    "math menclose mfrac mi mn mo mover mpadded mphantom mroot mrow mspace msqrt mstyle msub "
    "msubsup msup mtable mtd mtext mtr munder munderover"
)
_MATHML_ATTRIBUTES = (
    "accent columnalign display displaystyle fence form linethickness lspace mathvariant maxsize "
    "minsize movablelimits notation rspace scriptlevel stretchy width"
)


def _mathml(latex: str, options: dict[str, Any]) -> str:
    try:
        return convert(latex, display="block" if options["display_mode"] else "inline")
    except Exception:  # noqa: BLE001  Its errors share no base class.
        return f"<code>{escape(latex)}</code>"


_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["table", "strikethrough"])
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
_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS | set(_MATHML_TAGS.split()),
    attributes=nh3.ALLOWED_ATTRIBUTES
    | {tag: set(_MATHML_ATTRIBUTES.split()) for tag in _MATHML_TAGS.split()},
    # They may scroll, which the keyboard can do only with the focus on them.
    set_tag_attribute_values={tag: {"tabindex": "0"} for tag in ("pre", "table")},
)


@lru_cache(maxsize=128)
def markdown(text: str) -> Markup:
    return Markup(_CLEANER.clean(_PARSER.render(text)))
