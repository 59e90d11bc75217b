"""Decides which saved values `--resume` may use, and refuses those of another experiment."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from ingestion_program.contract.limits import MB, Limits
from ingestion_program.contract.verdicts import Verdict
from pgdl.local.saving.digests import TaskDigests
from pgdl.local.saving.imported_code import current_version
from pgdl.local.saving.journal import Entry, Measure, SavedRun, read_journal
from pgdl.local.sweep import describe_call
from tasks_data.base.errors import InputError, listing

# Any other key is missing from a saved runtime only if that run did not import its library.
_OPTIONAL_KEYS = ("gpu", "debugger", "container_runtime")


def reusable_entries(
    folder: Path,
    measures: Sequence[Measure],
    tasks: Mapping[str, TaskDigests],
    limits: Limits,
    runtime_of: Callable[[str], Mapping[str, object]],
) -> dict[str, list[Entry]]:
    """By measure, the values of every earlier run of the same experiment, or of a part of it.

    Raises if values are saved and none of their runs is such a one. A failure is not reused, nor is
    a value that took more than `limits` allow. `runtime_of` starts a measure's sandbox to ask it.
    """
    saved = [
        (run, measure, values)
        for run in read_journal(folder)
        for measure in run.start.measures
        if (values := _values(run, measure))
    ]
    reusable: dict[str, list[Entry]] = {}
    for new in measures:
        differences = []
        for run, old, values in saved:
            if old.name != new.name and old.files != new.files:
                continue
            differences = [*_other_code(old, new), *_other_imports(values)]
            differences += _other_calls(values, new)
            differences += other_models(values, run.start.tasks, tasks)
            differences = differences or list(_other_runtime(values, runtime_of(new.name)))
            if not differences:
                within = (entry for entry in values if _is_within(entry, limits))
                renamed = (entry.model_copy(update={"measure": new.name}) for entry in within)
                reusable.setdefault(new.name, []).extend(renamed)
        if differences and new.name not in reusable:
            raise _refusal(folder, f"of {new.name} are from {'; '.join(differences)}")
    if saved and not reusable:
        names = listing(dict.fromkeys(measure.name for _, measure, _ in saved))
        raise _refusal(folder, f"are from other code ({names})")
    return reusable


def other_models(
    entries: Sequence[Entry], saved: Mapping[str, TaskDigests], tasks: Mapping[str, TaskDigests]
) -> Iterator[str]:
    """How the tasks on which the entries were computed differ from `tasks`."""
    for name in dict.fromkeys(entry.task for entry in entries):
        old, new = saved.get(name), tasks.get(name)
        models = dict.fromkeys(entry.model for entry in entries if entry.task == name)
        if old is None or new is None:
            yield f"other models (the task {name})"
        elif old.dataset != new.dataset:
            yield f"other models (the training set of {name} differs)"
        elif changed := [m for m in models if old.models.get(m) != new.models.get(m)]:
            yield f"other models ({listing(changed, 3)} of {name})"


def _values(run: SavedRun, measure: Measure) -> list[Entry]:
    return [e for e in run.entries.get(measure.name, ()) if e.outcome.verdict is Verdict.OK]


def _other_code(old: Measure, new: Measure) -> Iterator[str]:
    before, now = old.files or {}, new.files or {}
    if changed := sorted(name for name in before | now if before.get(name) != now.get(name)):
        yield f"other code (changed: {listing(changed, 3)})"
    elif old.platform != new.platform:
        yield "other code (pgdl or its starting kit has changed)"
    if old.framework and old.framework != new.framework:
        yield f"another runtime ({old.framework.label})"


def _other_imports(values: Sequence[Entry]) -> Iterator[str]:
    used = {pair for entry in values for pair in entry.imported.items()}
    if changed := sorted({source for source, was in used if current_version(source) != was}):
        yield f"other code (changed: {listing(changed, 3)})"


def _other_calls(values: Sequence[Entry], new: Measure) -> Iterator[str]:
    asked = set(new.calls)
    if others := dict.fromkeys(entry.call for entry in values if entry.call not in asked):
        described = (describe_call(call) or "no --param or --seed" for call in others)
        yield f"other parameters ({listing(described, 3)})"


def _other_runtime(values: Sequence[Entry], now: Mapping[str, object]) -> Iterator[str]:
    changes = {
        f"{key} was {entry.runtime.get(key, 'none')} and is {now.get(key, 'none')}": None
        for entry in values
        for key in (*entry.runtime, *_OPTIONAL_KEYS)
        if entry.runtime.get(key) != now.get(key)
    }
    if changes:
        yield f"another runtime ({listing(changes, 3)})"


def _is_within(entry: Entry, limits: Limits) -> bool:
    used = entry.outcome
    return used.seconds <= limits.time_seconds and used.peak_memory_bytes <= limits.memory_mb * MB


def _refusal(folder: Path, reason: str) -> InputError:
    return InputError(
        f"Cannot resume in {folder}: the saved values {reason}. "
        "Leave out --resume to compute them all anew."
    )
