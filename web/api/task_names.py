"""The names under which participants see hidden tasks."""

from competition.specs.competition import ShownName
from competition.tasks.changes import name_task
from web.api.routing import COMPETITION, Routes, caller
from web.context import platform

routes = Routes("task_names")


@routes.put(f"{COMPETITION}/tasks/<int:task_id>/name", takes=ShownName)
def rename(slug: str, task_id: int, body: ShownName) -> None:
    """Choose the name that a hidden task has on leaderboards, and once it is released."""
    name_task(platform(), caller(), slug, task_id, body)
