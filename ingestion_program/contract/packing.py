"""Chooses which of a user's files make up a submission. Secrets and logs stay behind."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tasks_data.base.errors import InputError

_TRACKERS = {"wandb", "mlruns", "mlartifacts", "lightning_logs", "dvclive"}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_TENSORBOARD_LOG = "events.out.tfevents.*"

_Exists = Callable[[PurePosixPath], bool]


@dataclass
class Packing:
    """`include` has paths or patterns that go all the same. `left_out` gathers each reason."""

    include: Collection[str] = ()
    left_out: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not all(PurePosixPath(each).parts for each in self.include):
            raise InputError("Name a file, a folder or a pattern to include, such as .config.")

    def takes(self, file: PurePosixPath, exists: _Exists) -> bool:
        places = [*reversed(file.parents[:-1]), file]
        for index, place in enumerate(places):
            reason = _reason(place, place != file, exists)
            patterns = [each for each in self.include if place.match(each) or _names(each, place)]
            if reason and not any(part.match(each) for part in places[index:] for each in patterns):
                self.left_out[str(place) if place == file else f"{place}/"] = reason
                return False
        return True

    def skips(self, folder: PurePosixPath, exists: _Exists) -> bool:
        """Whether nothing in it can go, so that it need not be listed."""
        reason = _reason(folder, True, exists)
        if not reason or any(folder.match(each) or _names(each, folder) for each in self.include):
            return False
        self.left_out[f"{folder}/"] = reason
        return True


def _names(pattern: str, folder: PurePosixPath) -> bool:
    """So that `*.yaml` does not reach into a tracker's folder, and `wandb/*.yaml` does."""
    return folder.name in PurePosixPath(pattern).parts


def _reason(place: PurePosixPath, is_folder: bool, exists: _Exists) -> str | None:
    if place.name.startswith("."):
        return "hidden"
    if not is_folder:
        return "a tracker's log" if place.match(_TENSORBOARD_LOG) else None
    if any(exists(place / mark) for mark in _ENVIRONMENT_MARKS):
        return "a virtual environment"
    # A package of that name is code, which the submission may import.
    is_tracker = place.name in _TRACKERS and not exists(place / "__init__.py")
    return "a tracker's folder" if is_tracker else None
