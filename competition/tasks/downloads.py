"""Lists tasks and zips them in the 2020 layout. Access is granted by task, never by file hash."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from sqlalchemy.orm import Session

from competition.access.audit import record_download
from competition.access.roles import is_organizer, require_team, visible_competition
from competition.base.download import Member, ResumableDownload
from competition.base.errors import NotFound
from competition.infrastructure.platform import Platform
from competition.infrastructure.store import FileStore
from competition.infrastructure.stored_downloads import Content, stored_zip
from competition.specs.manifest import Manifest
from competition.tables import Competition, Phase, Task, TaskVersion, User
from competition.tasks.exposure import DownloadLimits, download_limits
from competition.tasks.versions import content_of
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage import layout
from tasks_data.storage.code import unpack_code
from tasks_data.storage.input_kind import DATASET_FILE, InputKind, dataset_text


@dataclass(frozen=True)
class TaskInfo:
    """A task as it is listed for one viewer.

    A public task has no `phase`, and one that is being prepared has the version 0. It is known to
    run on its `frameworks`. `torch_obstacles` is None until it has been examined. Participants know
    it as `shown_name`, and only organizers get another `name`, its folder's. One that `has_code`
    needs a sandbox or the user's trust.
    """

    id: int
    name: str
    phase: str | None
    version: int
    models: int
    has_test_shards: bool
    frameworks: list[Framework]
    torch_obstacles: list[str] | None
    shown_name: str
    has_code: bool


def list_tasks(
    session: Session, viewer: User | None, slug: str, *, as_participant: bool = False
) -> list[TaskInfo]:
    """The tasks that the viewer may download once they have a team. Organizers get all."""
    competition = visible_competition(session, viewer, slug)
    sees_all = is_organizer(session, viewer, competition) and not as_participant
    places: list[tuple[Task, str | None]] = [(task, None) for task in competition.public_tasks]
    places += [
        (task, phase.slug)
        for phase in competition.phases
        if sees_all or phase.is_released
        for task in phase.scored_tasks
    ]
    if sees_all:
        return [_describe(task, phase, shares_tests=True) for task, phase in places]
    limits = download_limits(session)
    return [
        replace(
            _describe(task, phase, shares_tests=_shares_tests(competition, task, limits)),
            name=task.shown_name,
        )
        for task, phase in places
        if (competition.id, task.phase_id, task.name) not in limits.withheld
    ]


def download_task(
    session: Session, platform: Platform, user: User, slug: str, task_id: int
) -> ResumableDownload:
    """Zip a task. An organizer's download is logged. After a team's, it can never be hidden."""
    competition = visible_competition(session, user, slug)
    organizes = is_organizer(session, user, competition)
    if not organizes:
        require_team(session, user, competition)
    info = next((task for task in list_tasks(session, user, slug) if task.id == task_id), None)
    task = session.get(Task, task_id)
    manifest = content_of(task)
    if not (info and task and task.version and manifest):
        raise NotFound(f"There is no task {task_id} to download.")
    if organizes:
        record_download(platform, user, competition, f"Downloaded {_title(session, task)}.")
    elif not task.version.was_downloaded:
        with platform.writing() as writer:
            writer.get_one(TaskVersion, task.version.id).was_downloaded = True
    if not info.has_test_shards:
        manifest = manifest.model_copy(update={"test_shards": ()})
    return stored_zip(platform, f"{info.name}.zip", _contents(platform.store, info.name, manifest))


def task_members(
    store: FileStore, name: str, manifest: Manifest, root: str = ""
) -> Iterator[Member]:
    """The paths and streamed contents of a task's files, for a zip."""
    for path, content in _contents(store, name, manifest, root).items():
        yield path, [content] if isinstance(content, bytes) else store.stream(content)


def _contents(
    store: FileStore, name: str, manifest: Manifest, root: str = ""
) -> dict[str, Content]:
    inputs = f"{root}input_data/{name}"
    digests = {f"{root}reference_data/{name}/{layout.REFERENCE_FILE}": manifest.reference}
    for split, shards in (("train", manifest.train_shards), ("test", manifest.test_shards)):
        for number, digest in enumerate(shards):
            digests[f"{inputs}/{layout.DATASET_FOLDER}/{split}/shard_{number}.tfrecord"] = digest
    for model, files in manifest.models.items():
        weights, initial_weights = layout.weights_names(files.is_torch)
        digests[f"{inputs}/{model}/{layout.CONFIG_FILE}"] = files.config
        digests[f"{inputs}/{model}/{weights}"] = files.weights
        if files.initial_weights:
            digests[f"{inputs}/{model}/{initial_weights}"] = files.initial_weights
    contents: dict[str, Content] = {**digests}
    if manifest.input_kind is not InputKind.CHANNELS_LAST:
        text = dataset_text(manifest.input_kind)
        contents[f"{inputs}/{layout.DATASET_FOLDER}/{DATASET_FILE}"] = text.encode()
    read_code = cache(lambda digest: unpack_code(store.read(digest)))
    for model, files in manifest.models.items():
        for path, content in (read_code(files.code) if files.code else {}).items():
            contents[f"{inputs}/{model}/{layout.CODE_FOLDER}/{path}"] = content
    return contents


def _shares_tests(competition: Competition, task: Task, limits: DownloadLimits) -> bool:
    shards = task.version.manifest["test_shards"] if task.version else ()
    return competition.share_test_shards and limits.hidden_shards.isdisjoint(shards)


def _title(session: Session, task: Task) -> str:
    if task.phase_id is None:
        return f"the public task {task.name}"
    phase = session.get_one(Phase, task.phase_id)
    return f"the {'released' if phase.is_released else 'hidden'} task {task.name} of {phase.title}"


def _describe(task: Task, phase_slug: str | None, *, shares_tests: bool) -> TaskInfo:
    manifest = task.version.manifest if task.version else {"models": (), "test_shards": ()}
    has_tests = shares_tests and bool(manifest["test_shards"])
    return TaskInfo(
        task.id,
        task.name,
        phase_slug,
        len(task.versions),
        len(manifest["models"]),
        has_tests,
        frameworks=task.version.frameworks if task.version else [],
        torch_obstacles=task.version.torch_obstacles if task.version else None,
        shown_name=task.shown_name,
        has_code=bool(task.version and task.version.has_code),
    )
