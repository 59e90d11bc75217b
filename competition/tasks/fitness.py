"""For organizers: whether each task can separate measures, once a worker has examined it."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.access.roles import organized_competition
from competition.infrastructure.store import FileStore
from competition.statistics.evaluations import reference_of
from competition.tables import TaskFitness, User
from competition.tasks.changes import find_task
from scoring_program.fitness import Fitness


def fitness_by_task(session: Session, viewer: User, slug: str) -> dict[int, Fitness]:
    """The fitness of each task's current version, by task id. It may not be computed yet."""
    tasks = organized_competition(session, viewer, slug).tasks
    task_ids = {task.version.id: task.id for task in tasks if task.version and not task.withdrawn}
    found = session.scalars(select(TaskFitness).where(TaskFitness.task_version_id.in_(task_ids)))
    return {task_ids[row.task_version_id]: Fitness(**row.report) for row in found}


def fitness_of(session: Session, viewer: User, slug: str, task_id: int) -> Fitness | None:
    return fitness_by_task(session, viewer, slug).get(find_task(session, viewer, slug, task_id).id)


def gaps_of(
    session: Session, store: FileStore, viewer: User, slug: str, task_id: int
) -> list[float]:
    """The generalization gaps of a task's models, in points of accuracy."""
    version = find_task(session, viewer, slug, task_id).version
    return [100 * gap for gap in reference_of(store, version).gaps] if version else []
