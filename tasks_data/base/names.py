"""The rule for names that other people will read, such as those of tasks and teams."""

import unicodedata

MAX_NAME_LENGTH = 60

_CONTROLS = {"Cc", "Cs"}
_DIRECTION_OVERRIDES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def tidy_name(text: str) -> str:
    """Normalizes a name to NFC, on one line, with single spaces between its words."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def name_problem(name: str, max_length: int = MAX_NAME_LENGTH) -> str | None:
    """Why a name from `tidy_name` is not allowed, as the end of a sentence, or None."""
    if len(name) > max_length:
        return f"may have at most {max_length} characters."
    if any(map(_is_control, name)):
        return "may not contain control characters."
    return None if name_key(name) else "may not be empty."


def name_key(name: str) -> str:
    """A key that is equal for names that differ in case, width, spacing or invisible characters."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(c for c in folded if unicodedata.category(c) not in {"Cf", "Zs"})


def _is_control(character: str) -> bool:
    return (
        unicodedata.category(character) in _CONTROLS
        or unicodedata.bidirectional(character) in _DIRECTION_OVERRIDES
    )
