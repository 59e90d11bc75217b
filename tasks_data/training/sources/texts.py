"""A user's CSV of texts and labels, and how texts become token ids."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from tasks_data.base.errors import InputError
from tasks_data.readers.tables import read_table
from tasks_data.training.sources import Source

PADDING, UNKNOWN = "<padding>", "<unknown>"
# Chinese and Japanese are written without spaces, so each of their characters is a token.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[^\W{_UNSPACED}]+|\S")


def read_texts(path: Path, text_column: str, label_column: str) -> Source:
    """Reads a CSV of texts and labels. Labels that differ only in case are one class."""
    rows, texts, labels = read_table(path, (text_column, label_column)), [], []
    for line, row in rows.items():
        for column in (text_column, label_column):
            if not row[column]:
                raise InputError(f"{path}, line {line}: the column {column} is empty.")
        texts.append(row[text_column])
        labels.append(_normalize(row[label_column]))
    counts = Counter(labels)
    for line, label in zip(rows, labels, strict=True):
        if counts[label] == 1:
            raise InputError(
                f"{path}, line {line}: no other row has the label {label[:80]!r}. "
                "Correct it, or give that class more examples."
            )
    return Source.from_parts((np.array(texts, object), np.array(labels, object)))


def commonest_tokens(texts: Iterable[str], size: int, length: int) -> tuple[str, ...]:
    """A vocabulary of at most `size`, in which a token's id is its place."""
    counts = Counter(token for text in texts for token in _tokens(text, length))
    return (PADDING, UNKNOWN, *(token for token, _ in counts.most_common(size - 2)))


def token_ids(texts: np.ndarray, vocabulary: Sequence[str], length: int) -> np.ndarray:
    """Each text's first `length` tokens, padded with 0."""
    known = {token: index for index, token in enumerate(vocabulary)}
    ids = np.zeros((len(texts), length), np.int32)
    for row, text in zip(ids, texts, strict=True):
        found = [known.get(token, known[UNKNOWN]) for token in _tokens(text, length)]
        row[: len(found)] = found
    return ids


def _tokens(text: str, limit: int) -> list[str]:
    return [match[0] for match in islice(_TOKEN.finditer(_normalize(text)), limit)]


def _normalize(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
