"""The metric of `metric.py` for many measures at once: a chance level takes 1,000 shuffles."""

from itertools import groupby

import numpy as np

from scoring_program.metric import cell_counts, groupings, per_cell
from scoring_program.pair_counts import PairOutcomes
from scoring_program.progress import tracked
from tasks_data.reference import Reference

_BYTE = 255
_DESCRIPTION = "Chance level"
_MODELS_A_GROUP = 100


def score_batch(reference: Reference, ranks: np.ndarray) -> np.ndarray:
    """The task's score, from 0 to 100, for each row of `ranks`: one integer rank a model."""
    sets = [groups for _, groups in groupings(reference)]
    # Comparing all pairs for all measures at once is quicker, unless the groups are large.
    if len(reference.models) > _MODELS_A_GROUP * (10 + np.mean([g.max() for g in sets])):
        gaps, rows = np.array(reference.gaps), tracked(ranks, _DESCRIPTION)
        return np.array([_score_one(PairOutcomes(gaps, row), sets) for row in rows])
    by_gap = np.argsort(reference.gaps)
    gaps = np.take(reference.gaps, by_gap)
    columns = np.ascontiguousarray(ranks.T[by_gap], np.min_scalar_type(len(gaps)))
    smaller = np.searchsorted(gaps, gaps)
    scores = [_score_set(each[by_gap], smaller, columns) for each in tracked(sets, _DESCRIPTION)]
    return 100 * np.min(scores, axis=0).clip(0, 1)


def _score_one(outcomes: PairOutcomes, sets: list[np.ndarray]) -> float:
    sums = np.array([per_cell(cell_counts(groups, outcomes)).sum(axis=1) for groups in sets])
    return 100 * float(np.min(sums[:, 0] / sums[:, 1]).clip(0, 1))


def _score_set(groups: np.ndarray, smaller: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Each measure's score given one pair of hyperparameters.

    Models are sorted by gap, and the first `smaller[a]` have a smaller gap than model a. `ranks` is
    (models, measures). Memory stays at that size, as one row of cells is done at a time.
    """
    members = sorted((np.flatnonzero(groups == g) for g in range(groups.max() + 1)), key=len)
    blocks = [np.array(list(alike)) for _, alike in groupby(members, key=len)]
    sizes = np.array(list(map(len, members)))[:, None]

    def by_cell(tally: np.ndarray) -> np.ndarray:
        return np.concatenate([tally[block].sum(axis=1, dtype=np.int32) for block in blocks])

    information, entropy = np.zeros(ranks.shape[1]), 0.0
    for firsts in members:
        pairs = len(firsts) * sizes
        g = by_cell((smaller[firsts] > np.arange(len(ranks))[:, None]).sum(axis=1, keepdims=True))
        right, wrong = np.zeros((2, len(members), ranks.shape[1]), np.int32)
        for start in range(0, len(firsts), _BYTE):
            tallies = _tally_wins(firsts[start : start + _BYTE], smaller, ranks)
            right += by_cell(tallies[0])
            wrong += by_cell(tallies[1])
        # I(G; M) = H(M) - H(M | G)
        information += _entropy(pairs, right + wrong, pairs)
        information -= _entropy(g, right, pairs) + _entropy(pairs - g, wrong, pairs)
        entropy += _entropy(pairs, g, pairs)[0]
    return information / entropy


def _tally_wins(firsts: np.ndarray, smaller: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """For each model, how many of `firsts` have a greater value, with and without a greater gap."""
    tallies = np.zeros((2, *ranks.shape), np.uint8)
    for model, split in zip(firsts, smaller[firsts], strict=True):
        wins = (ranks[model] > ranks).view(np.uint8)
        tallies[0, :split] += wins[:split]
        tallies[1, split:] += wins[split:]
    return tallies


def _entropy(among: np.ndarray, yes: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Summed over the rows: the entropy of `yes` out of `among`, times `among` / `pairs`."""

    def exactly(yes: np.ndarray) -> np.ndarray:
        return (_k_log_k(among) - _k_log_k(yes) - _k_log_k(among - yes)) / pairs

    width = among.max() + 1
    if width > yes.shape[1]:
        return exactly(yes).sum(axis=0)
    # A small cell has fewer possible counts than there are measures, so look them up.
    table = exactly(np.arange(width))
    return table.take(yes + width * np.arange(len(yes))[:, None]).sum(axis=0)


def _k_log_k(counts: np.ndarray) -> np.ndarray:
    return counts * np.log2(np.maximum(counts, 1))
