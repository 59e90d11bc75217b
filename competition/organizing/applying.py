"""Creates or updates a competition so that it matches a `CompetitionSpec`."""

from dataclasses import dataclass

from sqlalchemy import select

from competition.access.audit import AuditedTransaction
from competition.access.lookup import phase_of
from competition.access.roles import OPERATOR
from competition.base.errors import Conflict, RescoreRequired
from competition.infrastructure.platform import Platform
from competition.organizing.competitions import set_settings
from competition.organizing.edits import read_state, record_applied, require_no_lost_edits
from competition.organizing.images import set_image
from competition.organizing.pages import set_pages, set_rules
from competition.organizing.phases import drop_phase, set_phase
from competition.queue import advancing
from competition.queue.frameworks import require_no_conflict
from competition.specs.competition import CompetitionSpec, PhaseSpec, Tasks
from competition.tables import Competition, Phase
from competition.tasks import versions
from competition.tasks.exposure import forbid_new_exposure
from competition.tasks.naming import set_shown_names
from competition.tasks.preview import describe_preview, preview

_RESCORE_ADVICE = "To go ahead, apply the file with --rescore."


@dataclass
class _WouldRescore(Exception):
    """Ends the transaction, so that the preview is worked out without its locks."""

    position: int
    phase_id: int
    revision: versions.Revision


def save_competition(
    platform: Platform, spec: CompetitionSpec, *, rescore: bool = False, overwrite: bool = False
) -> None:
    """Create or update the competition with the spec's slug: all of it or nothing.

    Without `overwrite`, a spec that would undo edits made on the site is refused with a list of
    them. Without `rescore`, one that would move scores is refused with a preview.
    """
    try:
        _save_in_transaction(platform, spec, rescore=rescore, overwrite=overwrite)
    except _WouldRescore as refusal:
        raise Conflict(_describe(platform, refusal)) from None
    advancing.rescore(platform)


def _save_in_transaction(
    platform: Platform, spec: CompetitionSpec, *, rescore: bool, overwrite: bool
) -> None:
    with platform.writing() as session:
        competition = session.scalar(
            select(Competition).filter_by(slug=spec.slug).with_for_update()
        )
        is_new = competition is None
        competition = competition or Competition(
            slug=spec.slug, is_draft=spec.draft, **spec.columns()
        )
        session.add(competition)
        session.flush()
        transaction = AuditedTransaction(session, OPERATOR, competition)
        if is_new:
            transaction.record("Created the competition.")
        before = read_state(transaction)
        if not overwrite:
            require_no_lost_edits(transaction, before, spec)
        with forbid_new_exposure(session, competition):
            _save(transaction, spec, rescore=rescore)
        record_applied(competition, before, spec)


def _save(transaction: AuditedTransaction, spec: CompetitionSpec, *, rescore: bool) -> None:
    competition = transaction.competition
    transaction.update(competition, "the competition", is_draft=competition.is_draft and spec.draft)
    set_settings(transaction, spec)
    set_rules(transaction, spec.rules)
    set_pages(transaction, spec.pages)
    competition.page_files = spec.page_files
    for name, image in spec.images.items():
        set_image(transaction, name, image)
    _save_tasks(transaction, None, spec.public_tasks)
    kept = {settings.slug for settings in spec.phases}
    for phase in [phase for phase in competition.phases if phase.slug not in kept]:
        drop_phase(transaction, phase)
    for position, settings in enumerate(spec.phases):
        phase = _save_phase(transaction, position, settings, may_rescore=rescore)
        if not rescore:
            _require_no_rescoring(transaction, position, phase, settings.tasks)
        _save_tasks(transaction, phase, settings.tasks)
        set_shown_names(transaction, phase, settings.task_names)
        require_no_conflict(phase)
    for position, settings in enumerate(spec.phases):
        phase_of(competition, settings.slug).position = position


def _save_phase(
    transaction: AuditedTransaction, position: int, settings: PhaseSpec, *, may_rescore: bool
) -> Phase:
    try:
        phase = set_phase(transaction, settings, may_rescore=may_rescore, is_last=True)
    except RescoreRequired as error:
        lines = [*str(error).splitlines(), _RESCORE_ADVICE]
        raise Conflict("\n".join(f"phases[{position}].device: {line}" for line in lines)) from None
    return phase


def _revision(
    transaction: AuditedTransaction, phase: Phase | None, wanted: Tasks
) -> versions.Revision:
    withdrawn: Tasks = {
        name: None
        for name in versions.tasks_in(transaction.competition, phase)
        if name not in wanted
    }
    filled = {name: manifest for name, manifest in wanted.items() if manifest}
    return versions.differences(transaction.competition, phase, withdrawn | filled)


def _save_tasks(transaction: AuditedTransaction, phase: Phase | None, wanted: Tasks) -> None:
    for name in [name for name, manifest in wanted.items() if manifest is None]:
        versions.place_task(transaction, phase, name)
    versions.revise(transaction, phase, _revision(transaction, phase, wanted))


def _require_no_rescoring(
    transaction: AuditedTransaction, position: int, phase: Phase, wanted: Tasks
) -> None:
    revision = _revision(transaction, phase, wanted)
    awaited = {task.name for task in phase.scored_tasks if task.version is None}
    if revision.keys() - awaited and versions.has_submissions(transaction.session, phase):
        raise _WouldRescore(position, phase.id, revision)


def _describe(platform: Platform, refusal: _WouldRescore) -> str:
    with platform.reading() as session:
        phase = session.get_one(Phase, refusal.phase_id)
        found = preview(session, platform.store, phase, refusal.revision, may_wait=True)
    lines = [
        f"{phase.slug} has submissions, and its tasks would change.",
        *describe_preview(found),
        _RESCORE_ADVICE,
    ]
    return "\n".join(f"phases[{refusal.position}].tasks: {line}" for line in lines)
