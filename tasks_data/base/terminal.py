"""Output to a terminal or a pipe of any encoding."""

import io
import sys


def replace_unencodable_output() -> None:
    """Makes standard output print ? for a character that its encoding lacks, and not raise.

    Standard error already prints an escape sequence for one.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
