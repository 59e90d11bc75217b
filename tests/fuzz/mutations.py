"""Mutates valid files at random, in their bytes or in their structure, to test a reader."""

import copy
import io
import json
import os
import random
import shutil
import warnings
from collections import Counter
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from tasks_data.base.errors import InputError

NUMBERS = [0, 1, -1, 2, 100, 255, 2**31, 2**63, -(2**63), 10**30, 10**400]
NUMBERS += [0.5, -0.0, 1e-320, 1e308, -1e308, float("inf"), float("nan")]
NAMES = ["", " ", ".", "..", "/", "~nobody-here", "C:", "a\\b", "\0", "\n", "\x1b[2J", "\ud800"]
NAMES += ["é", "\N{SUPERSCRIPT TWO}", "x" * 300, "9" * 5000, "model_", "nan", "self", "name"]
VALUES = [*NUMBERS, *NAMES, None, True, [], {}, [[]], [None], [0, -1], {"a": {}}, [1] * 200]

_RAW = "RAW-TEXT"
_RAW_TEXTS = ["9" * 5000, "1e999", *("[" * depth + "]" * depth for depth in (250, 700, 5000))]
_PIECES = [b"\0", b"\xff" * 4, b"\xff" * 8, b"\0" * 8, b"\x7f", b"\x80", b"\n", b"\r", b'"', b"\\"]


def seeds(times):
    """TEST_FUZZ_FACTOR=100 tries a hundred times as many."""
    return range(times * int(os.getenv("TEST_FUZZ_FACTOR", "1")))


def fuzz(attempt, times, folder):
    """Calls `attempt`, which mutates a file and reads it, once for each seed.

    It must succeed or raise InputError. Both must happen often enough to show that the files are
    neither left valid nor all rejected at their first byte.
    """
    counts = Counter()
    for seed in seeds(times):
        (own := folder / str(seed)).mkdir()
        try:
            attempt(random.Random(seed), own)
            counts["read"] += 1
        except InputError:
            counts["refused"] += 1
        except Exception as error:
            error.add_note(f"The files are in {own}.")
            raise
        shutil.rmtree(own)
    assert min(counts["read"], counts["refused"]) >= counts.total() / 50, counts


def damaged(data, rng, pieces=()):
    """Up to three bytes or runs are overwritten, put in or taken out."""
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        piece = rng.choice([rng.randbytes(1), rng.choice(pieces or _PIECES), rng.choice(_PIECES)])
        data[at : at + rng.choice([len(piece)] * 8 + [0, 0, 20, len(data)])] = piece
    return bytes(data)


def mutated_document(document, rng, values=VALUES):
    """One or two values anywhere in it are replaced, removed, renamed or added."""
    root = [copy.deepcopy(document)]
    for _ in range(rng.randint(1, 2)):
        places = list(_places(root))
        holder, key = rng.choice(places)
        change = rng.choice(["replace"] * 4 + ["remove", "rename", "add", "borrow"])
        if change == "borrow":
            other, other_key = rng.choice(places)
            holder[key] = copy.deepcopy(other[other_key])
        elif change == "remove" and holder is not root:
            del holder[key]
        elif change == "rename" and isinstance(holder, dict):
            holder[rng.choice(NAMES)] = holder.pop(key)
        else:
            key = rng.choice(NAMES) if change == "add" and isinstance(holder, dict) else key
            holder[key] = copy.deepcopy(rng.choice(values))
    return root[0]


def mutated_json(document, rng, raw_texts=_RAW_TEXTS):
    """The document as mutated JSON. `raw_texts` are replacement values that `json` cannot write."""
    if rng.random() < 0.25:
        return damaged(json.dumps(document).encode(), rng)
    text = json.dumps(mutated_document(document, rng, VALUES + [_RAW] * len(raw_texts)))
    return text.replace(f'"{_RAW}"', rng.choice(raw_texts)).encode()


def mutated_zip(files, rng):
    """A zip with damaged bytes, or a sound one with odd paths."""
    files, is_damaged = dict(files), rng.random() < 0.5
    for _ in range(0 if is_damaged else rng.randint(1, 2)):
        parts = (old := rng.choice(list(files))).split("/")
        odd = rng.choice([*NAMES, "a/" * 500, "e\N{COMBINING ACUTE ACCENT}", *parts])
        at = rng.randrange(len(parts) + 1)
        parts[at : at + rng.randrange(2)] = [odd]
        path = "/".join(parts).encode(errors="replace").decode()
        files[path] = files.pop(old) if rng.random() < 0.3 else files[old]
    buffer = io.BytesIO()
    with (
        warnings.catch_warnings(action="ignore"),  # of a path that is there twice
        ZipFile(buffer, "w", rng.choice([ZIP_DEFLATED, ZIP_STORED])) as archive,
    ):
        for path, content in files.items():
            with archive.open(path, "w", force_zip64=rng.random() < 0.2) as member:
                member.write(content)
    return damaged(buffer.getvalue(), rng) if is_damaged else buffer.getvalue()


def zipped(files):
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def _places(holder):
    for key in list(holder) if isinstance(holder, dict) else range(min(len(holder), 8)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])
