"""Chooses the epochs at which a study measures, and summarizes curves of values by epoch."""

import math

import numpy as np
import pandas as pd


def checkpoints(epochs: int, count: int) -> list[int]:
    """Up to `count` epochs, evenly spread on a logarithmic axis, that end with the last."""
    return sorted({round(epoch) for epoch in np.geomspace(epochs, 1, count)})


def largest_rise(curve: pd.Series) -> tuple[int, int] | None:
    """The epochs from which and to which a curve rises most, or None if it never rises."""
    rises = curve - curve.cummin()
    if not rises.max() > 0:
        return None
    peak = rises.idxmax()
    return int(curve.loc[:peak].idxmin()), int(peak)


def correlation(a: pd.Series, b: pd.Series) -> str:
    """The Pearson correlation as text, or "undefined"."""
    if len(a) < 3 or a.nunique() < 2 or b.nunique() < 2:
        return "undefined"
    return f"{a.corr(b):.2f}"


def standard_error(error: float, examples: int) -> float:
    """The standard error of an error rate that was measured on this many examples."""
    return math.sqrt(error * (1 - error) / examples)
