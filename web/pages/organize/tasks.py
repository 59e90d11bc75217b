"""Adding, correcting, moving and withdrawing tasks."""

from contextlib import suppress

from flask import g, request, url_for
from flask.typing import ResponseReturnValue

from competition.base.errors import RescoreRequired
from competition.infrastructure.store import StoreError
from competition.organizing.task_reuse import move_task
from competition.specs.competition import ShownName
from competition.tasks import changes
from competition.tasks.downloads import list_tasks
from competition.tasks.fitness import fitness_by_task, fitness_of, gaps_of
from competition.tasks.preview import preview_change
from web.context import current_user, db_session, fresh_db_session, platform
from web.pages.forms import (
    chosen_file,
    flash_and_redirect,
    is_checked,
    paging,
    parse,
    show_errors_on,
    signed_in_blueprint,
    text,
)
from web.pages.organize.frame import PREFIX, render
from web.transfers import body_chunks, takes_archive

blueprint = signed_in_blueprint("tasks", PREFIX)

_CHANGE = "/task-changes/<int:change_id>"


@blueprint.get("/tasks")
def index(slug: str) -> str:
    found = changes.list_changes(db_session(), current_user(), slug, paging())
    tasks = list_tasks(db_session(), current_user(), slug)
    fitness = fitness_by_task(db_session(), current_user(), slug)
    return render("tasks.html", slug, tasks=tasks, fitness=fitness, changes=found)


@blueprint.post("/task-archives")
@takes_archive
def upload(slug: str) -> ResponseReturnValue:
    """Receive an archive from `upload.js`, which then opens the `Location`."""
    phase_slug, filename = request.args.get("phase"), request.args.get("filename", "")
    change_id = changes.propose_archive(
        platform(), current_user(), slug, phase_slug, filename, body_chunks()
    )
    return "", 201, {"Location": url_for(".change", slug=slug, change_id=change_id)}


@blueprint.post("/task-paths")
@show_errors_on(index)
def from_path(slug: str) -> ResponseReturnValue:
    change_id = changes.propose_path(platform(), current_user(), slug, text("phase"), text("path"))
    return flash_and_redirect(None, ".change", slug=slug, change_id=change_id)


@blueprint.get("/tasks/<int:task_id>")
def task(slug: str, task_id: int) -> str:
    found = changes.find_task(db_session(), current_user(), slug, task_id)
    fitness = fitness_of(db_session(), current_user(), slug, task_id)
    gaps: list[float] = []
    with suppress(StoreError):  # This is the page on which lost reference data is replaced.
        gaps = gaps_of(db_session(), platform().store, current_user(), slug, task_id)
    return render(
        "task.html",
        slug,
        task=found,
        fitness=fitness,
        gaps=gaps,
        asks_consent=isinstance(g.get("error"), RescoreRequired),
    )


@blueprint.post("/tasks/<int:task_id>/name")
@show_errors_on(task)
def rename(slug: str, task_id: int) -> ResponseReturnValue:
    changes.name_task(platform(), current_user(), slug, task_id, parse(ShownName))
    return flash_and_redirect("The name is saved.", ".task", slug=slug, task_id=task_id)


@blueprint.post("/tasks/<int:task_id>/move")
@show_errors_on(task)
def move(slug: str, task_id: int) -> ResponseReturnValue:
    move_task(
        platform(), current_user(), slug, task_id, text("phase"), may_rescore=is_checked("rescore")
    )
    return flash_and_redirect("The task is moved.", ".index", slug=slug)


@blueprint.post("/tasks/<int:task_id>/reference")
@show_errors_on(task)
def correct(slug: str, task_id: int) -> ResponseReturnValue:
    content = chosen_file("a model_configs.json").read()
    change_id = changes.propose_reference(platform(), current_user(), slug, task_id, content)
    return flash_and_redirect(None, ".change", slug=slug, change_id=change_id)


@blueprint.post("/tasks/<int:task_id>/withdrawal")
@show_errors_on(task)
def withdraw(slug: str, task_id: int) -> ResponseReturnValue:
    change_id = changes.propose_withdrawal(platform(), current_user(), slug, task_id)
    return flash_and_redirect(None, ".change", slug=slug, change_id=change_id)


@blueprint.get(_CHANGE)
def change(slug: str, change_id: int) -> str:
    found = changes.find_change(db_session(), current_user(), slug, change_id)
    preview = preview_change(db_session(), platform().store, found)
    revision = changes.revision_of(found)
    return render(
        "change.html",
        slug,
        change=found,
        preview=preview,
        rescoring=changes.count_rescoring_after(db_session(), found),
        obstacles=changes.obstacles_in(revision),
        torch_tasks=[name for name, new in revision.items() if new and new.is_torch],
    )


@blueprint.post(f"{_CHANGE}/confirm")
@show_errors_on(change)
def confirm(slug: str, change_id: int) -> ResponseReturnValue:
    changes.confirm_change(platform(), current_user(), slug, change_id, text("reason"))
    applied = changes.find_change(fresh_db_session(), current_user(), slug, change_id)
    if changes.count_rescoring_after(db_session(), applied):
        return flash_and_redirect(
            "The change is applied.", ".change", slug=slug, change_id=change_id
        )
    return flash_and_redirect("The change is applied.", ".index", slug=slug)


@blueprint.post(f"{_CHANGE}/discard")
@show_errors_on(change)
def discard(slug: str, change_id: int) -> ResponseReturnValue:
    changes.discard_change(platform(), current_user(), slug, change_id)
    return flash_and_redirect("The change is discarded.", ".index", slug=slug)
