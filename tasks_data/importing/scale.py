"""Finds inputs that are 255 times too large or too small for the models.

A network of ReLUs keeps most of its accuracy on those, while its logits, and with them most
measures, change. So each model runs at both scales, and the evidence is compared.
"""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

import numpy as np

from tasks_data.base.errors import InputError
from tasks_data.importing.measuring import Measurements
from tasks_data.importing.runs import Run
from tasks_data.training.sources.arrays import Pair

_SCALE_THRESHOLD = 16  # about the geometric mean of 1 and 255
_LOSS_TOLERANCE = 0.05
_MAX_MARGIN = 200  # The gradient of the cross-entropy vanishes long before.
_REMEDY = "Give the inputs just as the models took them, with any scaling applied."


def other_factor(inputs: np.ndarray) -> float:
    """The factor, 255 or 1/255, that would correct these inputs if their scale were wrong."""
    return 1 / 255 if _max_magnitude(inputs) > _SCALE_THRESHOLD else 255


def require_one_scale(parts: Mapping[str, Pair]) -> None:
    """Raises InputError if the training and test sets differ in scale.

    It compares median examples, since an outlier says nothing about scaling.
    """
    sizes = {part: float(np.median(list(map(_max_magnitude, x)))) for part, (x, _) in parts.items()}
    if max(sizes.values()) > _SCALE_THRESHOLD * min(sizes.values()) > 0:
        found = " and ".join(f"a {part} example {size:.3g}" for part, size in sizes.items())
        raise InputError(f"The two sets differ in scale: typically, {found} at most. {_REMEDY}")


def require_right_scale(
    runs: Sequence[Run], given: Sequence[Measurements], other: Sequence[Measurements], factor: float
) -> None:
    """Raises InputError if the models fit the inputs times `factor` better than those given.

    `other` is measured at that scale. Agreement with the table counts before any other evidence.
    """
    for_given, for_other = (
        list(_columns_in_favour(runs, *pair)) for pair in ((given, other), (other, given))
    )
    if for_given:
        return
    signs = list(filter(None, map(_sign_of_wrong_scale, given, other)))
    if for_other:
        evidence = f"the models then give the table's {' and '.join(for_other)}. {_REMEDY}"
    elif len(signs) > len(runs) / 2:
        evidence = (
            f"that suits {len(signs)} of the {len(runs)} models better. As given, {signs[0]}. "
            f"{_REMEDY} If they are right, a column train_loss or test_loss with each model's "
            "final cross-entropy can show that."
        )
    else:
        return
    change = "divided" if factor < 1 else "multiplied"
    raise InputError(f"The inputs should be {change} by 255: {evidence}")


def _max_magnitude(inputs: np.ndarray) -> float:
    return max(-float(inputs.min()), float(inputs.max()))


def _columns_in_favour(
    runs: Sequence[Run], these: Sequence[Measurements], those: Sequence[Measurements]
) -> Iterator[str]:
    """The columns that `these` reproduce for most models, and `those` for clearly fewer."""
    for column in these[0].metrics:
        if all(column in run.metrics for run in runs):
            here, there = (_share_reproduced(column, runs, each) for each in (these, those))
            if here >= 0.75 and here - there >= 0.25:
                yield column


def _share_reproduced(column: str, runs: Sequence[Run], measured: Sequence[Measurements]) -> float:
    """The share of models whose measured value matches the table's, to its last digit.

    A loss has a wider tolerance, since a logged one often differs a little.
    """
    stated = np.array([run.metrics[column] for run in runs])
    found = np.array([each.metrics[column] for each in measured])
    digits = max(-int(Decimal(str(number)).as_tuple().exponent) for number in stated.tolist())
    tolerance = 0.5 * 10.0 ** -max(digits, 2) + 1e-6
    share = _LOSS_TOLERANCE if column.endswith("_loss") else 0
    return float(np.mean(np.abs(found - stated) <= tolerance + share * stated))


def _sign_of_wrong_scale(given: Measurements, other: Measurements) -> str | None:
    """Describes the evidence that a model was trained at the other scale, if there is any."""
    ratio, other_ratio = given.variance_ratio, other.variance_ratio
    if ratio is not None and other_ratio is not None:
        if not 1 / 255 < ratio < 255 and 1 / _SCALE_THRESHOLD < other_ratio < _SCALE_THRESHOLD:
            return f"a batch normalization gets {ratio:.3g} times the variance that it recorded"
        if 1 / _SCALE_THRESHOLD < ratio < _SCALE_THRESHOLD:
            return None
    loss, other_loss = given.metrics["train_loss"], other.metrics["train_loss"]
    if loss > 0.8 * given.guessing_loss > other_loss and other_loss < 0.6 * loss:
        return f"one has a training loss of {loss:.3g}, and otherwise of {other_loss:.3g}"
    is_no_worse = other.metrics["train_acc"] >= given.metrics["train_acc"]
    if given.margin > _MAX_MARGIN > other.margin and is_no_worse:
        return f"one has logits {given.margin:,.0f} apart, and otherwise {other.margin:.3g}"
    return None
