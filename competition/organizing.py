"""Makes the records say what a plan says."""

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from competition.errors import Conflict
from competition.plan import CompetitionPlan, PhasePlan, Tasks
from competition.platform import Platform
from competition.queue.release import release_ready
from competition.tables import Competition, Page, Phase, Submission, Task
from competition.tasks import is_new_content, set_content
from tasks_data.errors import listing


def save_competition(platform: Platform, plan: CompetitionPlan) -> None:
    """Create or update the competition with the plan's slug: all of it or nothing."""
    with platform.writing() as session:
        # Admission shares this lock, so no submission slips in behind the checks below.
        competition = session.scalar(
            select(Competition).filter_by(slug=plan.slug).with_for_update()
        ) or Competition(slug=plan.slug)
        competition.title = plan.title
        competition.pages = [
            Page(position=position, title=title, markdown=markdown)
            for position, (title, markdown) in enumerate(plan.pages.items())
        ]
        session.add(competition)
        session.flush()
        _save_tasks(session, competition, None, plan.public_tasks)
        _remove_other_phases(session, competition, plan)
        for position, phase_plan in enumerate(plan.phases):
            _save_phase(session, competition, position, phase_plan)
    release_ready(platform)


def _remove_other_phases(session: Session, competition: Competition, plan: CompetitionPlan) -> None:
    kept = {phase.slug for phase in plan.phases}
    for phase in [phase for phase in competition.phases if phase.slug not in kept]:
        if _has_submissions(session, phase):
            raise Conflict(f"phases: {phase.slug} has submissions, so it cannot be removed.")
        competition.phases.remove(phase)


def _save_phase(session: Session, competition: Competition, position: int, plan: PhasePlan) -> None:
    phase = next((phase for phase in competition.phases if phase.slug == plan.slug), None)
    if phase is None:
        phase = Phase(slug=plan.slug)
        competition.phases.append(phase)
    elif (changed := _changed_tasks(phase, plan.tasks)) and _has_submissions(session, phase):
        raise Conflict(
            f"phases[{position}].tasks: {phase.slug} has submissions, whose scores could not be "
            f"compared with later ones if its tasks changed. These differ: {listing(changed)}."
        )
    phase.position, phase.title, phase.results = position, plan.title, plan.results
    phase.opens_at, phase.closes_at = plan.opens, plan.closes
    phase.time_limit_seconds, phase.memory_limit_mb = plan.time_limit_seconds, plan.memory_limit_mb
    phase.max_submissions = plan.max_submissions
    phase.max_submissions_per_day = plan.max_submissions_per_day
    session.flush()
    _save_tasks(session, competition, phase.id, plan.tasks)


def _changed_tasks(phase: Phase, wanted: Tasks) -> list[str]:
    replaced = {
        task.name
        for task in phase.scored_tasks
        if task.version and (manifest := wanted.get(task.name)) and is_new_content(task, manifest)
    }
    return sorted(replaced | ({task.name for task in phase.scored_tasks} ^ wanted.keys()))


def _save_tasks(
    session: Session, competition: Competition, phase_id: int | None, wanted: Tasks
) -> None:
    place = {"competition_id": competition.id, "phase_id": phase_id}
    tasks = {task.name: task for task in session.scalars(select(Task).filter_by(**place))}
    tasks |= {name: Task(name=name, **place) for name in wanted if name not in tasks}
    for name, task in tasks.items():
        session.add(task)
        task.withdrawn = name not in wanted
        if manifest := wanted.get(name):
            set_content(task, manifest)


def _has_submissions(session: Session, phase: Phase) -> bool:
    return session.execute(select(exists().where(Submission.phase_id == phase.id))).scalar_one()
