"""Reads `--param` and `--seed`, and makes a call of `complexity` for each combination."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

from ingestion_program.contract.entry_point import ENTRY_FILE, keyword_parameters
from ingestion_program.contract.local_call import LocalCall, parse_value
from ingestion_program.contract.submission import SubmissionFiles
from tasks_data.base.errors import InputError, listing

MAX_CALLS = 1000
MAX_SEED = 2**32 - 1

_WORDS = {"true": True, "false": False, "none": None, "null": None}
_TOKEN = re.compile(r"""(?<!\w)'[^']*'|(?<!\w)"[^"]*"|.""", re.DOTALL)


@dataclass(frozen=True)
class Sweep:
    """`parameters` has each name's values, as texts for `parse_value`."""

    parameters: Mapping[str, Sequence[str]]
    seeds: Sequence[int]

    @classmethod
    def parse(cls, assignments: Sequence[str], seed_lists: Sequence[str]) -> Self:
        parameters: dict[str, list[str]] = {}
        for assignment in assignments:
            name, has_values, values = (part.strip() for part in assignment.partition("="))
            if not has_values or not name.isidentifier():
                raise InputError(f"--param {assignment}: write NAME=VALUE,VALUE, as in size=1,10.")
            parameters.setdefault(name, []).extend(_read_value(name, v) for v in _split(values))
        seeds = [_read_seed(text.strip()) for each in seed_lists for text in each.split(",")]
        lists = {"--seed": seeds} | {f"--param {name}": each for name, each in parameters.items()}
        for option, values_of_one in lists.items():
            if len(set(values_of_one)) < len(values_of_one):
                raise InputError(f"{option} has a value twice.")
        if (count := math.prod(len(each) or 1 for each in lists.values())) > MAX_CALLS:
            raise InputError(f"That makes {count:,} combinations; the limit is {MAX_CALLS:,}.")
        if "program_dir" in parameters or (seeds and "seed" in parameters):
            raise InputError("--param cannot set program_dir, or seed beside --seed.")
        return cls(dict(sorted(parameters.items())), seeds)

    def calls(self, submissions: Mapping[str, SubmissionFiles]) -> dict[str, list[LocalCall]]:
        """Each submission's calls. It gets those parameters that it takes, and one must."""
        named = {n: keyword_parameters(code.files[ENTRY_FILE]) for n, code in submissions.items()}
        taken = {
            name: [each for each in self.parameters if found is None or each in found]
            for name, found in named.items()
        }
        if unknown := [p for p in self.parameters if not any(p in each for each in taken.values())]:
            offers = "".join(
                f" {n} takes {listing(found or (), 20)}." for n, found in named.items()
            )
            raise InputError(f"No measure has the parameter {listing(unknown)}.{offers}")
        return {name: self._calls(names) for name, names in taken.items()}

    def _calls(self, names: Sequence[str]) -> list[LocalCall]:
        seeds: Sequence[int | None] = self.seeds or [None]
        return [
            LocalCall(parameters=tuple(zip(names, values, strict=True)), seed=seed)
            for values in product(*(self.parameters[name] for name in names))
            for seed in seeds
        ]


def describe_call(call: LocalCall, with_seed: bool = True) -> str:
    """Such as "graphs=11 seed=2". It is empty for a plain call."""
    parts = [f"{name}={_short(text)}" for name, text in call.parameters]
    return " ".join(parts + ([f"seed={call.seed}"] if with_seed and call.seed is not None else []))


def parameters_to_json(call: LocalCall) -> dict[str, Any]:
    """A value that JSON lacks, such as inf, stays a text."""
    values: dict[str, Any] = dict(call.parameters)
    for name, text in call.parameters:
        with suppress(TypeError, ValueError):
            values[name] = json.loads(json.dumps(parse_value(text), allow_nan=False))
    return values


def _split(text: str) -> list[str]:
    """Splits at the commas that are outside quotes and brackets."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


def _read_value(name: str, text: str) -> str:
    """The one spelling of a value, by which saved values are matched. A bare word is a string."""
    if text.lower() in _WORDS:
        return repr(_WORDS[text.lower()])
    try:
        spelled = repr(parse_value(text))
        parse_value(spelled)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        if text and text[0] not in "([{'\"":
            return repr(text)
        problem = f"{text} is no Python literal" if text else "a value is empty"
        raise InputError(f"--param {name}: {problem}.") from error
    return spelled


def _short(text: str) -> str:
    """A string without its quotes, where it would be read back the same."""
    bare = text[1:-1]
    is_word = text[0] == "'" and re.fullmatch(r"[\w.+/-]+", bare)
    return bare if is_word and _read_value("", bare) == text else text


def _read_seed(text: str) -> int:
    if not re.fullmatch("[0-9]{1,10}", text) or int(text) > MAX_SEED:
        raise InputError(f"--seed takes whole numbers from 0 to {MAX_SEED:,}, not {text!r}.")
    return int(text)
