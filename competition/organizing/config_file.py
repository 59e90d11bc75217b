"""Reads and applies `competition.yaml`, which gives pages, images and tasks as paths."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, field_validator
from sqlalchemy import select

from competition.base.errors import OverwriteRequired, RequestError
from competition.base.markdown_links import file_name, image_paths, page_key
from competition.infrastructure.platform import Platform
from competition.infrastructure.store import FileStore
from competition.organizing.applying import save_competition
from competition.organizing.images import read_image, store_image
from competition.organizing.text_files import read_text, require_page_length
from competition.specs.competition import (
    QUOTAS,
    UNLIMITED,
    CompetitionSettings,
    CompetitionSpec,
    ImageFile,
    PhaseSettings,
    PhaseSpec,
    Tasks,
    distinct_slugs,
)
from competition.specs.fields import Slug, TaskName, Title
from competition.specs.manifest import Manifest, store_task
from competition.tables import Competition, Task
from competition.tasks.versions import content_of
from tasks_data.base.errors import InputError
from tasks_data.readers.documents import beside, parse_yaml_time, read_yaml
from tasks_data.storage import layout
from tasks_data.storage.layout import open_tasks

Load = Callable[[layout.Task], list[str]]
"""Says which of a task's models do not load."""


class _PhaseInFile(PhaseSettings):
    tasks: list[Path]
    task_names: dict[str, TaskName] = Field(default={})

    _parse_times = field_validator("opens", "closes", mode="before")(parse_yaml_time)

    @field_validator(*QUOTAS, mode="before")
    @classmethod
    def _not_blank(cls, quota: object) -> object:
        if quota is None:
            raise ValueError(f"Write a number or {UNLIMITED}, or leave the key out.")
        return quota


class _CompetitionFile(CompetitionSettings):
    slug: Slug
    draft: bool = False
    rules: Path | None = None
    pages: dict[Title, Path] = Field(default={})
    images: list[Path] = Field(default=[])
    public_tasks: list[Path] = Field(default=[])
    phases: Annotated[list[_PhaseInFile], AfterValidator(distinct_slugs)]

    _parse_time = field_validator("teams_lock", mode="before")(parse_yaml_time)


def apply_file(
    platform: Platform,
    path: Path,
    *,
    load: Load | None = None,
    rescore: bool = False,
    overwrite: bool = False,
) -> CompetitionSpec:
    """Create or update the competition that the file describes. Safe to repeat."""
    if path.suffix.lower() == ".zip":
        raise RequestError(f"{path} is a zip. Unpack it, and apply the competition.yaml in it.")
    file = read_yaml(path, _CompetitionFile)
    with _prefix_errors(str(path)):
        spec = _make_spec(file, path, platform.store, load, _stored_manifests(platform, file.slug))
        save_competition(platform, spec, rescore=rescore, overwrite=overwrite)
    return spec


def _stored_manifests(platform: Platform, slug: str) -> list[Manifest | None]:
    """The content that the competition has already, which need not be loaded again."""
    with platform.reading() as session:
        tasks = session.scalars(select(Task).join(Competition).filter_by(slug=slug))
        return [content_of(task) for task in tasks]


def _make_spec(
    file: _CompetitionFile,
    source: Path,
    store: FileStore,
    load: Load | None,
    known: list[Manifest | None],
) -> CompetitionSpec:
    def import_tasks(key: str, paths: list[Path], *, scored: bool) -> Tasks:
        tasks: Tasks = {}
        for index, path in enumerate(paths):
            with _prefix_errors(f"{key}[{index}]"), open_tasks(beside(source, path)) as found:
                for task in found:
                    if task.name in tasks:
                        raise RequestError(f"An earlier entry also has a task named {task.name}.")
                    tasks[task.name] = store_task(store, task, scored=scored)
                    is_new = tasks[task.name] not in known
                    if load and is_new and (problems := load(task)):
                        raise RequestError("\n".join(problems))
        return tasks

    paths = {title: beside(source, path) for title, path in file.pages.items()}
    paths |= {"": beside(source, file.rules)} if file.rules else {}
    texts = {
        title: _read_markdown(f"pages.{title}" if title else "rules", path)
        for title, path in paths.items()
    }
    shown = [each for t in texts for each in _shown_images(texts[t], paths[t], source)]
    listed = [beside(source, path) for path in file.images]
    return CompetitionSpec(
        **file.model_dump(
            exclude={"rules", "pages", "images", "public_tasks", "phases"}, exclude_unset=True
        ),
        rules=texts.pop("", ""),
        pages=texts,
        page_files={
            page_key(path.name): title
            for title, path in paths.items()
            if page_key(path.name) != page_key(title or "rules")
        },
        images=_usable_images(store, shown) | _store_images(store, listed),
        public_tasks=import_tasks("public_tasks", file.public_tasks, scored=False),
        phases=[
            PhaseSpec(
                **phase.model_dump(exclude={"tasks"}, exclude_unset=True),
                tasks=import_tasks(f"phases[{index}].tasks", phase.tasks, scored=True),
            )
            for index, phase in enumerate(file.phases)
        ],
    )


def _shown_images(markdown: str, page: Path, source: Path) -> Iterator[Path]:
    """The image files that a page names, in or below its own folder or the competition file's.

    A page may be a stranger's, and must not publish any other file of this machine.
    """
    for name in image_paths(markdown):
        if os.path.isfile(path := page.parent / name):  # noqa: PTH113  It never raises.
            folders = (page.parent.resolve(), source.parent.resolve())
            if any(map(path.resolve().is_relative_to, folders)):
                yield path


def _usable_images(store: FileStore, paths: list[Path]) -> dict[str, ImageFile]:
    """A page's file that is no image, or shares its name with another, counts as missing."""
    by_name = defaultdict(list)
    for path in paths:
        by_name[file_name(path.name)].append(path)
    images: dict[str, ImageFile] = {}
    for namesakes in by_name.values():
        with suppress(RequestError):
            images |= _store_images(store, namesakes)
    return images


def _store_images(store: FileStore, paths: list[Path]) -> dict[str, ImageFile]:
    images: dict[str, ImageFile] = {}
    with _prefix_errors("images"):
        for path in paths:
            image = store_image(store, str(path), read_image(path))
            if images.setdefault(file_name(path.name), image) != image:
                raise RequestError(f"Two different images are named {path.name}. Rename one.")
    return images


def _read_markdown(key: str, path: Path) -> str:
    with _prefix_errors(key):
        text = read_text(path, str(path))
        require_page_length(text, str(path))
    return text


@contextmanager
def _prefix_errors(key: str) -> Iterator[None]:
    """Put the key in front of each line of an error."""
    try:
        yield
    except OverwriteRequired:  # Its lines are a diff, and have keys of their own.
        raise
    except InputError as error:
        raise RequestError(
            "\n".join(f"{key}: {line}" for line in str(error).splitlines())
        ) from error
