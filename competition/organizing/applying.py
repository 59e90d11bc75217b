"""Makes the records say what a plan says."""

from sqlalchemy import select

from competition.access.audit import Act
from competition.access.roles import OPERATOR
from competition.base.errors import Conflict, RescoreRequired
from competition.infrastructure.platform import Platform
from competition.infrastructure.store import FileStore
from competition.organizing.competitions import set_terms
from competition.organizing.edits import read_state, record_applied, require_no_lost_edits
from competition.organizing.pages import set_pages, set_rules
from competition.organizing.phases import drop_phase, set_phase
from competition.queue.frameworks import require_no_conflict
from competition.specs.plan import CompetitionPlan, PhasePlan, Tasks
from competition.tables import Competition, Phase
from competition.tasks import versions
from competition.tasks.exposure import refusing_exposure
from competition.tasks.naming import set_shown_names
from competition.tasks.preview import Preview, preview
from tasks_data.base.errors import listing

_GO_AHEAD = "To go ahead, apply the file with --rescore."


def save_competition(
    platform: Platform, plan: CompetitionPlan, *, rescore: bool = False, overwrite: bool = False
) -> None:
    """Create or update the competition with the plan's slug: all of it or nothing.

    Without `overwrite`, a plan that would undo edits made on the site is refused with a list of
    them. Without `rescore`, one that would move scores is refused with a preview.
    """
    with platform.writing() as session:
        competition = session.scalar(
            select(Competition).filter_by(slug=plan.slug).with_for_update()
        )
        is_new = competition is None
        competition = competition or Competition(
            slug=plan.slug, is_draft=plan.draft, **plan.columns()
        )
        session.add(competition)
        session.flush()
        act = Act(session, OPERATOR, competition)
        if is_new:
            act.record("Created the competition.")
        before = read_state(act)
        if not overwrite:
            require_no_lost_edits(act, before, plan)
        with refusing_exposure(session, competition):
            _save(act, platform.store, plan, rescore=rescore)
        record_applied(competition, before, plan)
    versions.rescore(platform)


def _save(act: Act, store: FileStore, plan: CompetitionPlan, *, rescore: bool) -> None:
    competition = act.competition
    act.update(competition, "the competition", is_draft=competition.is_draft and plan.draft)
    set_terms(act, plan)
    set_rules(act, plan.rules)
    set_pages(act, plan.pages)
    _save_tasks(act, None, plan.public_tasks)
    kept = {terms.slug for terms in plan.phases}
    for phase in [phase for phase in competition.phases if phase.slug not in kept]:
        drop_phase(act, phase)
    for position, terms in enumerate(plan.phases):
        phase = _save_phase(act, position, terms, may_rescore=rescore)
        if not rescore:
            _refuse_to_move_scores(act, store, phase, terms.tasks)
        _save_tasks(act, phase, terms.tasks)
        set_shown_names(act, phase, terms.task_names)
        require_no_conflict(phase)


def _save_phase(act: Act, position: int, terms: PhasePlan, *, may_rescore: bool) -> Phase:
    try:
        phase = set_phase(act, terms, may_rescore=may_rescore)
    except RescoreRequired as refusal:
        lines = [*str(refusal).splitlines(), _GO_AHEAD]
        raise Conflict("\n".join(f"phases[{position}].device: {line}" for line in lines)) from None
    phase.position = position
    return phase


def _revision(act: Act, phase: Phase | None, wanted: Tasks) -> versions.Revision:
    withdrawn: Tasks = {
        name: None for name in versions.tasks_in(act.competition, phase) if name not in wanted
    }
    filled = {name: manifest for name, manifest in wanted.items() if manifest}
    return versions.differences(act.competition, phase, withdrawn | filled)


def _save_tasks(act: Act, phase: Phase | None, wanted: Tasks) -> None:
    for name in [name for name, manifest in wanted.items() if manifest is None]:
        versions.place_task(act, phase, name)
    versions.revise(act, phase, _revision(act, phase, wanted))


def _refuse_to_move_scores(act: Act, store: FileStore, phase: Phase, wanted: Tasks) -> None:
    revision = _revision(act, phase, wanted)
    awaited = {task.name for task in phase.scored_tasks if task.version is None}
    if revision.keys() - awaited and versions.has_submissions(act.session, phase):
        lines = [
            f"{phase.slug} has submissions, and its tasks would change.",
            *_spell_out(preview(act.session, store, phase, revision)),
            _GO_AHEAD,
        ]
        raise Conflict("\n".join(f"phases[{phase.position}].tasks: {line}" for line in lines))


def _spell_out(found: Preview) -> list[str]:
    moves = [
        f"{move.team} goes from "
        + (f"{move.score:.2f} (rank {move.rank})" if move.rank else "no rank")
        + f" to {move.new_score:.2f} (rank {move.new_rank})."
        for move in found.moves
        if move.new_rank
    ]
    lines = [*found.effects, f"{found.models_to_run} runs on a model are needed.", *moves]
    if found.failed:
        lines.append(f"These failed submissions would run again: {listing(found.failed, most=50)}.")
    if found.unsupported:
        lines.append(
            "These PyTorch submissions would be cancelled and refunded, and lose their scores: "
            f"{listing(found.unsupported, most=50)}."
        )
    return lines
