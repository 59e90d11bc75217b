"""Reads the results of earlier commands, which `pgdl compare` takes in place of submissions."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ingestion_program.contract.entry_point import ENTRY_FILE
from ingestion_program.contract.local_call import LocalCall
from ingestion_program.contract.packing import JOURNAL_FILE
from ingestion_program.contract.verdicts import Outcome, Verdict
from pgdl.local.measure_run import MeasureRun
from pgdl.local.saving.digests import TaskDigests
from pgdl.local.saving.journal import Entry, Measure, SavedRun, Start, read_journal
from pgdl.local.saving.resuming import other_models
from pgdl.terminal import note
from tasks_data.base.errors import InputError, listing
from tasks_data.predictions import read_predictions

_EXCEEDED = Outcome(Verdict.TIME_LIMIT, error="Its value is EXCEEDED.")


def is_saved_result(name: str) -> bool:
    """Whether it is a .predict file, or a folder that `--out` wrote and that is no submission."""
    path = Path(name)
    if not path.is_dir():
        return path.suffix == ".predict"
    if (path / ENTRY_FILE).exists():
        return False
    has_predictions = any(path.glob("*.predict")) and not any(path.rglob(ENTRY_FILE))
    return (path / JOURNAL_FILE).exists() or has_predictions


@dataclass(frozen=True)
class SavedResult:
    """The measures that `source` holds. `start` is None if it has only .predict files."""

    source: str
    runs: list[MeasureRun]
    start: Start | None = None

    @classmethod
    def read(cls, source: str) -> Self:
        """Of a folder, the last run that finished, which is the one that its tables show."""
        if not (Path(source) / JOURNAL_FILE).exists():
            return cls(source, [_from_predictions(source)])
        saved = [run for run in read_journal(Path(source)) if run.entries]
        if not saved:
            raise InputError(f"{source} holds no saved value.")
        chosen = next(filter(_has_finished, reversed(saved)), saved[-1])
        if chosen is not saved[-1]:
            note(f"{source}: its last run did not finish. Using that of {chosen.start.started_at}.")
        return cls(source, _measure_runs(chosen), chosen.start)

    def require_fit(self, tasks: Mapping[str, TaskDigests]) -> None:
        """Raises unless it is from these models, and each setting ran to its end or failed."""
        models = {name: list(task.models) for name, task in tasks.items()}
        for run in self.runs:
            entries = [entry for entry in run.entries.values() if entry.task in tasks]
            known = self.start.tasks if self.start else {e.task for e in run.entries.values()}
            if lacking := [name for name in tasks if name not in known]:
                raise InputError(
                    f"{self.source} has no values for {listing(lacking)}, but for "
                    f"{listing(known)}. Name those tasks with --tasks."
                )
            if self.start and (found := list(other_models(entries, self.start.tasks, tasks))):
                raise InputError(f"The values in {self.source} are from {'; '.join(found)}.")
            if extra := [e.model for e in entries if e.model not in tasks[e.task].models]:
                raise InputError(f"{self.source} has values of other models: {listing(extra)}.")
            if any(each.is_partial and not each.failure for each in run.results(models, models)):
                advice = " Finish its run with --resume." if self.start else ""
                raise InputError(f"{self.source} lacks the values of some models.{advice}")


def with_distinct_names(saved: Sequence[SavedResult], taken: Collection[str]) -> list[MeasureRun]:
    """A source's only measure is named after it. Others keep their names, unless those clash."""
    pairs = [(each, run) for each in saved for run in each.runs]
    names = [each.source if len(each.runs) == 1 else run.measure.name for each, run in pairs]
    counts = Counter([*taken, *names])
    return [
        run.renamed(name if counts[name] == 1 else f"{name} ({each.source})")
        for name, (each, run) in zip(names, pairs, strict=True)
    ]


def _measure_runs(saved: SavedRun) -> list[MeasureRun]:
    return [
        MeasureRun(measure, {entry.key: entry for entry in saved.entries.get(measure.name, ())})
        for measure in saved.start.measures
    ]


def _has_finished(saved: SavedRun) -> bool:
    models = {name: list(task.models) for name, task in saved.start.tasks.items()}
    results = [result for run in _measure_runs(saved) for result in run.results(models, models)]
    is_cut_short = any(result.is_partial and not result.failure for result in results)
    return not is_cut_short and any(result.is_complete for result in results)


def _from_predictions(source: str) -> MeasureRun:
    entries = (
        Entry(
            measure=source,
            call=LocalCall(),
            task=task,
            model=model,
            outcome=_EXCEEDED if value is None else Outcome(Verdict.OK, value),
        )
        for task, values in read_predictions(Path(source)).items()
        for model, value in values.items()
    )
    return MeasureRun(Measure(name=source), {entry.key: entry for entry in entries})
