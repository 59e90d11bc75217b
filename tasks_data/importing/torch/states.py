"""Finds a model's weights among a checkpoint's tensors, under whatever prefix they have."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from tasks_data.base.errors import InputError, listing
from tasks_data.importing.measuring import DivergedError
from tasks_data.storage.tensors import is_finite_or_mask
from tasks_data.torch.factory_model import load_state

_WRAPPERS = {"module", "_orig_mod"}  # from DataParallel and its like, and from torch.compile
# Stored as 0: it has no effect in eval mode, and would reveal the batch size and the epochs.
_COUNTER = "num_batches_tracked"
# Words in the keys of what a checkpoint holds about its training, beside the weights.
_TRAINING_STATE = re.compile(
    r"(^|[._])(loss(es)?|criterion|metrics?|acc(uracy)?\d*|best|rng|epochs?|steps?|callbacks"
    r"|optim(izer)?s?|schedulers?|hyper_parameters)($|[._])",
    re.IGNORECASE,
)

State = dict[str, Tensor]


class Loaded(NamedTuple):
    """The weights as a task stores them, and the keys of other weights that were left out."""

    weights: dict[str, np.ndarray]
    unused: list[str]


def load_checkpoint(model: nn.Module, tensors: Mapping[str, Tensor]) -> Loaded:
    """Loads the one set of weights in `tensors` that is the model's.

    Raises InputError if none fits, or if several do and they differ.
    """
    candidates = _states_by_prefix(model, tensors)
    scores = {prefix: _fitting_parameters(model, state) for prefix, state in candidates.items()}
    prefix, *rivals = (prefix for prefix in scores if scores[prefix] == max(scores.values()))
    used = (prefix, *rivals)
    if scores[prefix] == len(list(model.parameters())):
        rivals = [r for r in rivals if _differ(model, candidates[prefix], candidates[r])]
        if rivals:
            raise InputError(
                "it has several sets of weights that fit the model, as with a moving average: "
                f"under {listing(repr(p.rstrip('.')) for p in (prefix, *rivals))}. "
                "Save only the one that you mean"
            )
    counters = [key for key in model.state_dict() if key.endswith(_COUNTER)]
    state = candidates[prefix] | {key: torch.tensor(0) for key in counters}
    _require_finite(state)
    load_state(model, state, "the checkpoint")
    root = prefix.partition(".")[0] + "."
    others = (k for k, t in tensors.items() if t.is_floating_point() and not k.startswith(used))
    unused = [key for key in others if not _TRAINING_STATE.search(key.removeprefix(root))]
    return Loaded(_arrays(model), unused)


def _states_by_prefix(model: nn.Module, tensors: Mapping[str, Tensor]) -> dict[str, State]:
    """For each prefix that one of the model's keys has, all the tensors under it.

    If there is none, it is the longest prefix that all tensors share, for the error to list them.
    """
    needed = model.state_dict().keys()
    wrappers = _WRAPPERS - {part for key in needed for part in key.split(".")}
    states: dict[str, State] = defaultdict(dict)
    for key, tensor in tensors.items():
        parts = key.split(".")
        for start, first in enumerate(parts):
            if first not in wrappers:
                prefix = "".join(f"{part}." for part in parts[:start])
                states[prefix][".".join(p for p in parts[start:] if p not in wrappers)] = tensor
    found = {prefix: state for prefix, state in states.items() if state.keys() & needed}
    return found or {"": dict(tensors)}


def _fitting_parameters(model: nn.Module, state: State) -> float:
    """How many of the model's parameters `state` has. One of another shape counts as half."""
    fits: dict[int, float] = {}
    for key, parameter in model.named_parameters(remove_duplicate=False):
        if key in state:
            is_same = nn.parameter.is_lazy(parameter) or parameter.shape == state[key].shape
            fits[id(parameter)] = 1 if is_same else 0.5
    return sum(fits.values())


def _differ(model: nn.Module, first: State, second: State) -> bool:
    shared = first.keys() & second.keys() & model.state_dict().keys()
    return not all(torch.equal(first[key], second[key].to(first[key].dtype)) for key in shared)


def _require_finite(state: State) -> None:
    for key, tensor in state.items():
        if not is_finite_or_mask(_array(tensor)):
            raise DivergedError(f"its {key} is not finite, as after a training that diverged")


def _arrays(model: nn.Module) -> dict[str, np.ndarray]:
    """A copy of the state, with each tied tensor under its first key only."""
    first: dict[int, tuple[str, Tensor]] = {}
    for key, tensor in model.state_dict(keep_vars=True).items():
        first.setdefault(id(tensor), (key, tensor))
    return {key: _array(tensor).copy() for key, tensor in first.values()}


def _array(tensor: Tensor) -> np.ndarray:
    return (tensor.float() if tensor.is_floating_point() else tensor).numpy(force=True)
