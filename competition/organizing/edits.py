"""Finds the edits, made in the browser or through the API, that applying a spec would undo.

A competition keeps a hash of each setting as it was last applied. One that differs from its hash
has been edited since.
"""

import difflib
import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import or_, select

from competition.access.audit import AuditedTransaction
from competition.access.roles import OPERATOR
from competition.base.errors import OverwriteRequired
from competition.organizing.repinning import undoes_chosen_pin
from competition.specs.competition import (
    QUOTAS,
    CompetitionSettings,
    CompetitionSpec,
    PhaseSettings,
    Tasks,
)
from competition.specs.manifest import Manifest
from competition.tables import AuditEntry, ChangeState, Competition, Task, TaskChange
from competition.tasks.versions import content_of

Values = dict[str, Any]
"""Settings by key, such as `pages.Overview` or `phases.final.closes`. What is absent has no key."""

Hashes = dict[str, Any]
"""The hashes of `Values`, except that the orders of pages and phases are stored unhashed."""

_KEPT = object()
_ORDERS = ("pages", "phases")
# A competition that no file has been applied to by this release has no hashes, only its log.
_LOGGED_EDITS = (
    *("Created the competition", "Changed the competition", "Changed the rules"),
    *("Wrote the page", "Removed the page", "Named the task", "Stored the image"),
    *("Added the phase", "Changed the phase", "Removed the phase"),
    *("Put version", "Withdrew the task"),
)


@dataclass(frozen=True)
class SiteState:
    """A competition's settings before a spec is applied, and their hashes at the last apply.

    With no `applied`, any of the `values` may have been edited.
    """

    values: Values
    applied: Hashes | None

    def is_edited(self, key: str) -> bool:
        return self.applied is None or self.applied.get(key) != _hash(self.values.get(key))


def read_state(transaction: AuditedTransaction) -> SiteState:
    """Read the settings. With no hashes, the audit log tells only whether any was edited."""
    values, applied = _values_on_site(transaction.competition), transaction.competition.applied
    if applied is None and not _was_edited(transaction):
        applied = _hashes(values)
    return SiteState(values, applied)


def require_no_lost_edits(
    transaction: AuditedTransaction, state: SiteState, spec: CompetitionSpec
) -> None:
    """Raise `OverwriteRequired`, with a diff, if the spec would undo edits made on the site."""
    site, file = state.values, _values_in_spec(spec, state)
    lines = [
        _difference(key, site, file)
        for key in site | file
        if key not in _ORDERS and file.get(key) is not _KEPT
        if site.get(key) != file.get(key) and state.is_edited(key)
    ]
    lines += [line for key in _ORDERS for line in _lost_order(key, state, file)]
    lines += _lost_pins(transaction, spec)
    if lines:
        heading = f"{spec.slug} has been edited on the site, and the file differs:"
        advice = "Copy the site's edits into the file, or discard them with --overwrite."
        raise OverwriteRequired(
            "\n".join([heading, *dict.fromkeys(lines), f"Nothing was applied. {advice}"])
        )


def record_applied(competition: Competition, before: SiteState, spec: CompetitionSpec) -> None:
    """Store the hashes of the settings as applied.

    An edited setting that this spec leaves alone still counts as edited when a later spec sets it.
    """
    file = _values_in_spec(spec, before)
    competition.applied = {
        key: value
        for key, value in _hashes(_values_on_site(competition)).items()
        if not (file.get(key) is _KEPT and key in before.values and before.is_edited(key))
    } | {key: file[key] for key in _ORDERS}


def _was_edited(transaction: AuditedTransaction) -> bool:
    is_edit = or_(*(AuditEntry.action.startswith(start) for start in _LOGGED_EDITS))
    logged = select(AuditEntry.id).where(AuditEntry.actor != OPERATOR.email, is_edit)
    # The log names the operator for an uploaded archive of tasks too, so changes are read as well.
    changes = select(TaskChange.id).filter_by(state=ChangeState.APPLIED)
    return any(
        transaction.session.scalar(
            query.filter_by(competition_id=transaction.competition.id).limit(1)
        )
        for query in (logged, changes)
    )


def _values_on_site(competition: Competition) -> Values:
    def contents(tasks: list[Task]) -> Tasks:
        return {task.name: content_of(task) for task in tasks}

    values = _texts(
        CompetitionSettings.of(competition),
        competition.rules,
        {page.title: page.markdown for page in competition.pages},
    )
    values |= {f"images.{image.name}": image.digest for image in competition.images}
    values |= _tasks("public_tasks", contents(competition.public_tasks), None)
    values["phases"] = [phase.slug for phase in competition.phases]
    for phase in competition.phases:
        start = f"phases.{phase.slug}"
        values |= _phase_settings(start, PhaseSettings.of(phase))
        values |= _tasks(f"{start}.tasks", contents(phase.scored_tasks), None)
        values |= {f"{start}.task_names.{t.name}": t.shown_name for t in phase.scored_tasks}
    return values


def _values_in_spec(spec: CompetitionSpec, state: SiteState) -> Values:
    values = _texts(spec, spec.rules, spec.pages) | _tasks("public_tasks", spec.public_tasks, _KEPT)
    values |= dict.fromkeys(CompetitionSettings.model_fields.keys() - spec.columns().keys(), _KEPT)
    values |= {key: _KEPT for key in state.values if key.startswith("images.")}
    values |= {f"images.{name}": image.digest for name, image in spec.images.items()}
    values["phases"] = [phase.slug for phase in spec.phases]
    for phase in spec.phases:
        start = f"phases.{phase.slug}"
        values |= _phase_settings(start, phase) | _tasks(f"{start}.tasks", phase.tasks, _KEPT)
        values |= {f"{start}.{key}": _KEPT for key in QUOTAS if key not in phase.model_fields_set}
        for name in phase.tasks:
            values[f"{start}.task_names.{name}"] = phase.task_names.get(name, _KEPT)
    return values


def _texts(settings: CompetitionSettings, rules: str, pages: Mapping[str, str]) -> Values:
    return {
        **settings.model_dump(mode="json", include=set(CompetitionSettings.model_fields)),
        "rules": rules if rules.strip() else "",
        "pages": list(pages),
        **{f"pages.{title}": markdown for title, markdown in pages.items()},
    }


def _phase_settings(start: str, settings: PhaseSettings) -> Values:
    dumped = settings.model_dump(mode="json", include=set(PhaseSettings.model_fields))
    return {f"{start}.{key}": value for key, value in dumped.items()}


def _tasks(start: str, tasks: Tasks, without_content: object) -> Values:
    return {f"{start}.{name}": content or without_content for name, content in tasks.items()}


def _hashes(values: Values) -> Hashes:
    return {key: value if key in _ORDERS else _hash(value) for key, value in values.items()}


def _hash(value: object) -> str | None:
    if value is None:
        return None
    plain = value.content() if isinstance(value, Manifest) else value
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()


def _lost_pins(transaction: AuditedTransaction, spec: CompetitionSpec) -> Iterator[str]:
    devices = {settings.slug: settings.device for settings in spec.phases}
    for phase in transaction.competition.phases:
        if phase.slug in devices and undoes_chosen_pin(
            transaction.session, phase, devices[phase.slug]
        ):
            yield (
                f"  phases.{phase.slug}.device: {_show(devices[phase.slug])} in the file would "
                f"undo the runtime that was chosen on the site: {phase.runtime.pin}."
            )


def _lost_order(key: str, state: SiteState, file: Values) -> Iterator[str]:
    """Describe an order of pages or phases that was changed on the site and would be undone.

    Only names in the last apply, the site and the file count. The rest are reported separately.
    """
    orders = (state.applied or file)[key], state.values[key], file[key]
    common = set.intersection(*map(set, orders))
    before, present, wanted = ([name for name in order if name in common] for order in orders)
    if present not in (before, wanted):
        yield f"  {key}: their order is {_show(present)} on the site, {_show(wanted)} in the file."


def _difference(key: str, site: Values, file: Values) -> str:
    part, _, rest = key.partition(".")
    slug, _, rest = rest.partition(".")
    if part == "phases" and (slug in site[part]) != (slug in file[part]):
        return _one_sided(f"phases.{slug}", slug in site[part])
    if part == "phases" and rest.startswith("task_names.") and (key in site) != (key in file):
        return _one_sided(f"phases.{slug}.tasks.{rest.partition('.')[2]}", key in site)
    if (key in site) != (key in file):
        return _one_sided(key, key in site)
    present, wanted = site[key], file[key]
    if isinstance(wanted, Manifest):
        return f"  {key}: the site has another version of this task, which would be replaced."
    if part == "images":
        return f"  {key}: the site has another image of this name, which would be replaced."
    if part in ("rules", "pages"):
        lines = difflib.unified_diff(
            present.split("\n"), wanted.split("\n"), "the site", "the file", n=1, lineterm=""
        )
        return "\n    ".join([f"  {key}:", *lines])
    return f"  {key}: {_show(present)} on the site, {_show(wanted)} in the file."


def _one_sided(key: str, is_on_site: bool) -> str:
    if is_on_site:
        return f"  {key}: only on the site, and would be removed."
    return f"  {key}: only in the file, and would be added."


def _show(value: object) -> str:
    return "none" if value is None else json.dumps(value, ensure_ascii=False)
