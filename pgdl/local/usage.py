"""The time and the memory that runs used, as cells of a table."""

import math
from collections.abc import Sequence

from ingestion_program.contract.limits import MB, Limits
from ingestion_program.contract.verdicts import Outcome

USAGE_TITLES = ("Time limit used", "Memory")


def usage(outcomes: Sequence[Outcome], limits: Limits) -> tuple[str, str]:
    """The longest time and the highest peak of memory, for the columns `USAGE_TITLES`."""
    seconds = max(outcome.seconds for outcome in outcomes)
    memory = max(outcome.peak_memory_bytes for outcome in outcomes)
    limit = f" of {limits.time_seconds:g}" if limits.time_seconds < math.inf else ""
    return f"{seconds:.1f}{limit} s", f"{memory // MB:,} MB"
