"""Counts the models to which a measure gives equal values."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Ties:
    """The ties among a measure's values.

    `tied_share` is the share of all pairs of models that are tied. `is_mostly_tied` says that over
    half of the models have the same value as another, but not all have one value.
    """

    distinct_values: int
    tied_share: float
    is_mostly_tied: bool
    is_constant: bool

    @classmethod
    def of(cls, values: Collection[float]) -> Self:
        counts, models = Counter(values).values(), len(values)
        return cls(
            distinct_values=len(counts),
            tied_share=sum(n * (n - 1) for n in counts) / max(models * (models - 1), 1),
            is_mostly_tied=len(counts) > 1 and sum(n for n in counts if n > 1) > models / 2,
            is_constant=len(counts) == 1 and models > 1,
        )

    @property
    def remark(self) -> str | None:
        """A sentence for the user if the values are constant or mostly tied, or else None."""
        if self.is_constant:
            return "The measure is constant: it gives every model the same value."
        if self.is_mostly_tied:
            return (
                f"The values are mostly tied: only {self.distinct_values} differ, and they leave "
                f"{self.tied_share:.0%} of the pairs of models in no order."
            )
        return None
