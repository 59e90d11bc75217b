"""A measure's outcomes, and the rows that they make: one for each setting and named value."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from ingestion_program.contract.local_call import LocalCall
from ingestion_program.contract.verdicts import Outcome, Verdict
from ingestion_program.supervision.runner import TaskResult
from pgdl.local.result import Result
from pgdl.local.saving.journal import Entry, Measure
from pgdl.local.sweep import describe_call

Models = Mapping[str, Sequence[str]]
"""Models' names by task."""


@dataclass(frozen=True)
class MeasureRun:
    """`entries` are by call, task and model."""

    measure: Measure
    entries: dict[tuple[LocalCall, str, str], Entry] = field(default_factory=dict)

    def renamed(self, name: str) -> "MeasureRun":
        entries = {k: e.model_copy(update={"measure": name}) for k, e in self.entries.items()}
        return MeasureRun(self.measure.model_copy(update={"name": name}), entries)

    def results(self, chosen: Models, every: Models) -> Iterator[Result]:
        """The rows on the `chosen` models, as yet without reference data."""
        for _, group in groupby(self.measure.calls, lambda call: call.parameters):
            calls = list(group)
            keys = [(c, task, m) for c in calls for task, models in chosen.items() for m in models]
            entries = [self.entries[key] for key in keys if key in self.entries]
            was_stopped = len(entries) < len(keys)
            setting = describe_call(calls[0], with_seed=False)
            for name in _value_names(entries):
                by_seed: dict[int | None, dict[str, TaskResult]] = {c.seed: {} for c in calls}
                for entry in entries:
                    tasks = by_seed[entry.call.seed]
                    task = tasks.setdefault(entry.task, TaskResult(runtime=entry.runtime))
                    task.outcomes[entry.model] = _outcome_for(name, entry.outcome, was_stopped)
                label = self.measure.name + (f":{name}" if name else "")
                yield Result(
                    name=f"{label} {setting}" if setting else label,
                    framework=self.measure.framework,
                    tasks=by_seed.pop(calls[0].seed),
                    is_partial=was_stopped or chosen != every,
                    call=calls[0],
                    value_name=name,
                    other_seeds={seed: each for seed, each in by_seed.items() if seed is not None},
                )


def _value_names(entries: Sequence[Entry]) -> list[str | None]:
    """The keys of the dicts that were returned, and None if a plain number was."""
    names: dict[str | None, None] = {}
    for outcome in (entry.outcome for entry in entries):
        names |= {None: None} if outcome.value is not None else dict.fromkeys(outcome.named_values)
    return list(names) or [None]


def _outcome_for(name: str | None, outcome: Outcome, was_stopped: bool) -> Outcome:
    """The outcome as if only this value had been returned.

    Another's NaN does not count against it, unless that stopped the run.
    """
    if outcome.verdict is not Verdict.OK and (was_stopped or not outcome.named_values):
        return outcome
    value = outcome.value if name is None else outcome.named_values.get(name)
    if value is not None:
        return replace(outcome, verdict=Verdict.OK, value=value, error="", named_values={})
    wanted = "plain number" if name is None else f"value for {name}"
    lacking = f"complexity returned no {wanted}, as it did on other models."
    error = outcome.error if name in outcome.named_values else lacking
    return replace(outcome, verdict=Verdict.BAD_VALUE, value=None, error=error, named_values={})
