"""Tasks, and changes to them."""

from datetime import datetime

from flask import Response
from pydantic import BaseModel

from api_models.base import ResponseModel
from competition.base.paging import Paged, Paging
from competition.specs.competition import ShownName
from competition.specs.fields import Slug
from competition.tables import ChangeState, TaskChange
from competition.tasks import changes, downloads
from competition.tasks.kit import kit_download
from competition.tasks.preview import Preview, preview_change
from web.api.routing import (
    COMPETITION,
    RESUMABLE,
    FileForm,
    PublicReason,
    Routes,
    caller,
    optional_caller,
)
from web.context import db_session, fresh_db_session, platform
from web.transfers import body_chunks, send, takes_archive

routes = Routes("tasks")

_TASK = f"{COMPETITION}/tasks/<int:task_id>"
_CHANGE = f"{COMPETITION}/task-changes/<int:change_id>"


class Archive(BaseModel):
    phase: Slug | None = None
    filename: str = "tasks.zip"


class ServerPath(BaseModel):
    phase: Slug | None = None
    path: str


class Change(ResponseModel):
    id: int
    title: str
    state: ChangeState
    problems: list[str]
    created_at: datetime


class ChangeReport(Change):
    preview: Preview | None
    torch_obstacles: dict[str, list[str]]
    rescoring: int


@routes.get("/starting-kit.zip", sends="application/zip", public=True)
def kit() -> Response:
    """Download the starting kit."""
    return send(kit_download())


@routes.get(f"{COMPETITION}/tasks", lists=downloads.TaskInfo, public=True)
def list_tasks(slug: str, paging: Paging) -> Paged[downloads.TaskInfo]:
    """List the public and the released tasks, or all for an organizer."""
    return paging.of_list(downloads.list_tasks(db_session(), optional_caller(), slug))


@routes.get(f"{_TASK}/archive", sends="application/zip", other_statuses=RESUMABLE)
def download(slug: str, task_id: int) -> Response:
    """Download a task."""
    return send(downloads.download_task(db_session(), platform(), caller(), slug, task_id))


@routes.put(f"{_TASK}/name", takes=ShownName)
def rename(slug: str, task_id: int, body: ShownName) -> None:
    """Choose the name that a hidden task has on leaderboards, and once it is released."""
    changes.name_task(platform(), caller(), slug, task_id, body)


@routes.post(f"{COMPETITION}/task-archives", query=Archive, gives=ChangeReport, status=202)
@takes_archive
def upload(slug: str, query: Archive) -> dict[str, object]:
    """Send a zip of tasks, as the body itself, to be checked. Without a phase they are public."""
    change_id = changes.propose_archive(
        platform(), caller(), slug, query.phase, query.filename, body_chunks()
    )
    return _report(slug, change_id)


@routes.post(f"{COMPETITION}/task-paths", takes=ServerPath, gives=ChangeReport, status=202)
def from_path(slug: str, body: ServerPath) -> dict[str, object]:
    """Have the tasks at a path on the server checked. For site administrators."""
    return _report(slug, changes.propose_path(platform(), caller(), slug, body.phase, body.path))


@routes.post(f"{_TASK}/reference", takes=FileForm, gives=ChangeReport, status=201)
def correct(slug: str, task_id: int, body: FileForm) -> dict[str, object]:
    """Propose a corrected model_configs.json."""
    change_id = changes.propose_reference(platform(), caller(), slug, task_id, body.file.read())
    return _report(slug, change_id)


@routes.post(f"{_TASK}/withdrawal", gives=ChangeReport, status=201)
def withdraw(slug: str, task_id: int) -> dict[str, object]:
    """Propose to withdraw a task."""
    return _report(slug, changes.propose_withdrawal(platform(), caller(), slug, task_id))


@routes.get(f"{COMPETITION}/task-changes", lists=Change)
def list_changes(slug: str, paging: Paging) -> Paged[TaskChange]:
    """List the changes, the newest first."""
    return changes.list_changes(db_session(), caller(), slug, paging)


@routes.get(_CHANGE, gives=ChangeReport)
def get_change(slug: str, change_id: int) -> dict[str, object]:
    """Read a change's problems or its preview."""
    return _report(slug, change_id)


@routes.post(f"{_CHANGE}/confirm", query=PublicReason)
def confirm(slug: str, change_id: int, query: PublicReason) -> None:
    """Apply a change that is ready."""
    changes.confirm_change(platform(), caller(), slug, change_id, query.reason)


@routes.delete(_CHANGE)
def discard(slug: str, change_id: int) -> None:
    """Discard a change."""
    changes.discard_change(platform(), caller(), slug, change_id)


def _report(slug: str, change_id: int) -> dict[str, object]:
    change = changes.find_change(fresh_db_session(), caller(), slug, change_id)
    return dict(
        Change.model_validate(change),
        preview=preview_change(db_session(), platform().store, change),
        torch_obstacles=changes.obstacles_in(changes.revision_of(change)),
        rescoring=changes.count_rescoring_after(db_session(), change),
    )
