"""Gives tasks their content, which may come long after the competition was created."""

from sqlalchemy.orm import Session

from competition.access.lookup import find_competition
from competition.infrastructure.database import lock_exclusive
from competition.infrastructure.platform import Platform
from competition.queue.scheduling import schedule_ready
from competition.specs.manifest import store_task
from competition.tables import Competition, Task
from competition.tasks.exposure import forbid_new_exposure
from competition.tasks.versions import apply_task_change, set_content
from tasks_data.storage import layout


def empty_tasks(platform: Platform, competition_slug: str) -> list[str]:
    """The names of the tasks that are still being prepared."""
    with platform.reading() as session:
        return list(dict.fromkeys(task.name for task in _empty(session, competition_slug)))


def fill_task(platform: Platform, competition_slug: str, content: layout.Task) -> None:
    """Give content to the empty tasks of its name, and start what waited for them."""
    with platform.reading() as session:
        tasks = [task for task in _empty(session, competition_slug) if task.name == content.name]
    if not tasks:
        return
    manifest = store_task(platform.store, content, scored=any(task.phase_id for task in tasks))
    with platform.writing() as session:
        competition = lock_exclusive(session, Competition, tasks[0].competition_id)
        tasks = [task for task in _empty(session, competition_slug) if task.name == content.name]
        with forbid_new_exposure(session, competition):
            for task in tasks:
                set_content(task, manifest)
        for phase in competition.phases:
            if any(task.phase_id == phase.id for task in tasks):
                apply_task_change(session, phase)
    schedule_ready(platform)


def _empty(session: Session, competition_slug: str) -> list[Task]:
    tasks = find_competition(session, competition_slug).tasks
    return [task for task in tasks if task.version is None and not task.withdrawn]
