"""Exports a competition as a `competition.yaml`, from which `pgdl admin apply` recreates it."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import yaml
from sqlalchemy.orm import Session

from competition.access.audit import record_download
from competition.access.roles import organized_competition
from competition.base.download import Download, Member, zipped
from competition.base.markdown_links import page_key
from competition.infrastructure.platform import Platform
from competition.specs.competition import CompetitionSettings, PhaseSettings
from competition.tables import Competition, Phase, Task, User
from competition.tasks.downloads import task_members
from competition.tasks.versions import content_of

_FILE = "competition.yaml"
_PUBLIC = "public"


def export_file(session: Session, platform: Platform, viewer: User, slug: str) -> Download:
    competition = organized_competition(session, viewer, slug)
    record_download(platform, viewer, competition, f"Exported {_FILE}.")
    return Download(_FILE, [_to_yaml(competition)])


def export_bundle(session: Session, platform: Platform, viewer: User, slug: str) -> Download:
    """Zip the `competition.yaml` with all that it names: pages, rules, images and tasks."""
    competition = organized_competition(session, viewer, slug)
    record_download(platform, viewer, competition, "Exported the competition with all its tasks.")
    paths = _text_paths(competition)
    texts = {paths[page.title]: page.markdown for page in competition.pages}
    if competition.rules:
        texts[paths[""]] = competition.rules
    members: list[Iterable[Member]] = [
        [(_FILE, [_to_yaml(competition)])],
        [(path, [text.encode()]) for path, text in texts.items()],
        [
            (f"images/{each.name}", platform.store.stream(each.digest))
            for each in competition.images
        ],
    ]
    places = {f"phases/{phase.slug}": phase.scored_tasks for phase in competition.phases}
    for folder, tasks in {_PUBLIC: competition.public_tasks, **places}.items():
        for task in tasks:
            if manifest := content_of(task):
                members.append(task_members(platform.store, task.name, manifest, f"{folder}/"))
    return zipped(f"{slug}.zip", chain.from_iterable(members))


def _to_yaml(competition: Competition) -> bytes:
    paths = _text_paths(competition)
    document: dict[str, Any] = {
        "slug": competition.slug,
        **CompetitionSettings.of(competition).model_dump(mode="json"),
        "draft": competition.is_draft,
        **({"rules": paths[""]} if competition.rules else {}),
        "pages": {page.title: paths[page.title] for page in competition.pages},
        "images": [f"images/{image.name}" for image in competition.images],
        "public_tasks": _paths(_PUBLIC, competition.public_tasks),
        "phases": [
            _phase_settings(phase)
            | {"tasks": _paths(f"phases/{phase.slug}", phase.scored_tasks)}
            | _task_names(phase.scored_tasks)
            for phase in competition.phases
        ],
    }
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, encoding="utf-8")


def _phase_settings(phase: Phase) -> dict[str, Any]:
    """A phase's settings for the file. `exclude_none` would leave out an unlimited quota."""
    settings = PhaseSettings.of(phase).model_dump(mode="json")
    return {key: value for key, value in settings.items() if value is not None}


def _task_names(tasks: list[Task]) -> dict[str, dict[str, str]]:
    names = {task.name: task.chosen_name for task in tasks if task.chosen_name and task.version}
    return {"task_names": names} if names else {}


def _text_paths(competition: Competition) -> dict[str, str]:
    """By title, or "" for the rules. A text keeps its file's name, by which others link to it."""
    names = {title: name for name, title in competition.page_files.items()}
    return {"": f"{names.get('', 'rules')}.md"} | {
        page.title: f"pages/{page.position}/{names.get(page.title, page_key(page.title))[:60]}.md"
        for page in competition.pages
    }


def _paths(folder: str, tasks: list[Task]) -> list[str]:
    return [folder] if any(task.version for task in tasks) else []
