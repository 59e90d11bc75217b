"""How much a measure's score and τ vary with its own randomness."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any, NamedTuple

from scoring_program.measure_statistics import MeasureStatistics


class Spread(NamedTuple):
    """`sd` is the sample's standard deviation."""

    mean: float
    sd: float
    min: float
    max: float


@dataclass(frozen=True)
class SeedSpread:
    """A measure's statistics under each of two or more seeds. A spread needs a figure from all."""

    by_seed: Mapping[int, MeasureStatistics]

    @property
    def score(self) -> Spread | None:
        return _spread(map(_score, self.by_seed.values()))

    @property
    def kendall_tau(self) -> Spread | None:
        return _spread(map(_tau, self.by_seed.values()))

    def to_json(self) -> dict[str, Any]:
        each = [
            {"seed": seed, "score": _score(found), "kendall_tau": _tau(found)}
            for seed, found in self.by_seed.items()
        ]
        spreads = {"score": self.score, "kendall_tau": self.kendall_tau}
        return {"each": each} | {key: found and found._asdict() for key, found in spreads.items()}


def _score(found: MeasureStatistics) -> float | None:
    return found.official.score if found.official else None


def _tau(found: MeasureStatistics) -> float | None:
    return found.ranks.tau.value if found.ranks.tau else None


def _spread(figures: Iterable[float | None]) -> Spread | None:
    listed = list(figures)
    known = [figure for figure in listed if figure is not None]
    if len(known) < len(listed):
        return None
    return Spread(fmean(known), stdev(known), min(known), max(known))
