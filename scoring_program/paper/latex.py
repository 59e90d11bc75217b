"""Tables as LaTeX with booktabs, which pdflatex compiles whatever the names are."""

import re
import unicodedata
from collections.abc import Mapping

from scoring_program.paper.formats import one_line
from scoring_program.paper.tables import MISSING, Table

_COMMANDS = {
    **{mark: f"\\{mark}" for mark in "#$%&_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*-,"},  # They would join a preceding \\, or a ligature.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    MISSING: "--",
}
_GREEK = re.compile(
    r"GREEK (?:SMALL LETTER (?!OMICRON)([A-Z]+)"
    r"|CAPITAL LETTER (GAMMA|DELTA|THETA|LAMDA|XI|PI|SIGMA|UPSILON|PHI|PSI|OMEGA))"
)
_LATIN_LETTERS = re.compile("[À-ÖØ-öø-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-ž]")
_WIDE_HEADER = 110

_DOCUMENT = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx}
%% Shrinks a table that is too wide or too high for the page.
\newcommand{\fitwidth}[1]{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}}
\newcommand{\fitheight}[1]{\resizebox*{!}{\ifdim\totalheight>.9\textheight.9\textheight\else\totalheight\fi}{#1}}
\setlength{\belowcaptionskip}{6pt}
\begin{document}
%s\end{document}
"""


def to_latex(table: Table) -> str:
    """A tabular, without a float. A long header is turned upright, which needs graphicx."""
    titles = list(map(escape, table.titles))
    if sum(map(len, table.titles)) > _WIDE_HEADER:
        titles[1:] = (rf"\rotatebox{{90}}{{{title}}}" for title in titles[1:])
    formats = [escape if column.is_text else _figures for column in table.columns]
    rows = (
        [write(cell) for write, cell in zip(formats, row, strict=True)] for row in table.texts()
    )
    alignments = "".join("l" if column.is_text else "r" for column in table.columns)
    lines = [
        f"% {escape(table.caption)}",
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\toprule",
        " & ".join(titles) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def latex_document(tables: Mapping[str, Table]) -> str:
    """A document that shows the tables, which are given by their files' paths."""
    floats = (
        f"\\begin{{table}}[!htbp]\n\\centering\n\\caption{{{escape(table.caption)}}}\n"
        f"\\fitheight{{\\fitwidth{{\\input{{{path}}}}}}}\n\\end{{table}}\n"
        for path, table in tables.items()
    )
    return _DOCUMENT % ("".join(floats) or "There is no table.\n")


def escape(text: str) -> str:
    """Text as LaTeX. A character that pdflatex lacks becomes its code point, such as U+4E2D."""
    escaped = "".join(map(_character, unicodedata.normalize("NFC", one_line(text))))
    return escaped.replace("{,} ", ", ")


def _character(character: str) -> str:
    if character in _COMMANDS or character.isascii() or _LATIN_LETTERS.match(character):
        return _COMMANDS.get(character, character)
    if greek := _GREEK.fullmatch(unicodedata.name(character, "")):
        name = greek[1].lower() if greek[1] else greek[2].capitalize()
        return f"$\\{name.replace('amda', 'ambda')}$"
    return f"(U+{ord(character):04X})"


def _figures(text: str) -> str:
    return text.replace("-", "$-$").replace("±", _COMMANDS["±"]).replace(MISSING, "--")
