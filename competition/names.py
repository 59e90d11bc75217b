"""Words that other people will read: names, reasons and times."""

import unicodedata
from datetime import UTC, datetime

from competition.errors import Refusal

MAX_NAME_LENGTH = 60
MAX_REASON_LENGTH = 500

_CONTROLS = {"Cc", "Cs"}
_DIRECTION_OVERRIDES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def clean_name(text: str, what: str, max_length: int = MAX_NAME_LENGTH) -> str:
    """One line of visible text, with its spaces tidied. `what` starts the refusal's sentence."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if len(name) > max_length:
        raise Refusal(f"{what} may have at most {max_length} characters.")
    if any(map(_is_control, name)):
        raise Refusal(f"{what} may not contain control characters.")
    if not name_key(name):
        raise Refusal(f"{what} may not be empty.")
    return name


def clean_reason(text: str) -> str:
    return clean_name(text, "The reason", MAX_REASON_LENGTH)


def spell(instant: datetime) -> str:
    return f"{instant.astimezone(UTC):%Y-%m-%d at %H:%M:%S} UTC"


def name_key(name: str) -> str:
    """Equal for names that differ only in case, width, spacing or invisible characters."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(c for c in folded if unicodedata.category(c) not in {"Cf", "Zs"})


def _is_control(character: str) -> bool:
    return (
        unicodedata.category(character) in _CONTROLS
        or unicodedata.bidirectional(character) in _DIRECTION_OVERRIDES
    )
