"""Chooses which of a user's files make up a submission. Secrets and logs stay behind."""

import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tasks_data.base.errors import InputError

JOURNAL_FILE = "pgdl-values.jsonl"
"""Marks a folder of results, which may lie inside the submission that gave them."""

BUNDLE_FOLDER = "pgdl-packages"
"""Where a submission has the packages that were bundled for it, unpacked."""

_TRACKERS = {"wandb", "mlruns", "mlartifacts", "lightning_logs", "dvclive"}
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_CODE_MARKERS = ("__init__.py", "complexity.py")
_TENSORBOARD_LOG = "events.out.tfevents.*"
# What `--out` writes beside the journal.
_RESULTS = (
    *("pgdl-values.*", "pgdl-partial.csv", "report.html", "failure.html", "*.predict"),
    *("by-measure", "kept-files", "tables", "figures", "tables.tex", "models.csv"),
    *("statistics.csv", "statistics.json", "record.json"),
)

_Exists = Callable[[PurePosixPath], bool]


@dataclass
class Packing:
    """A filter that leaves out hidden files, virtual environments and experiment trackers' logs.

    `include` has paths or patterns to keep anyway. `left_out` collects each excluded path with its
    reason.
    """

    include: Collection[str] = ()
    left_out: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if sys.platform == "win32":
            self.include = [each.replace("\\", "/") for each in self.include]
        if not all(PurePosixPath(each).parts for each in self.include):
            raise InputError("Name a file, a folder or a pattern to include, such as .config.")

    def includes_file(self, file: PurePosixPath, exists: _Exists) -> bool:
        """Whether the file belongs in the submission. `exists` tests for other paths in it."""
        paths = [*reversed(file.parents[:-1]), file]
        for index, path in enumerate(paths):
            reason = _exclusion_reason(path, path != file, exists)
            patterns = [each for each in self.include if path.match(each) or _mentions(each, path)]
            if reason and not any(part.match(each) for part in paths[index:] for each in patterns):
                self.left_out[str(path) if path == file else f"{path}/"] = reason
                return False
        return True

    def should_skip_folder(self, folder: PurePosixPath, exists: _Exists) -> bool:
        """Whether everything in the folder is excluded, so that it need not be listed."""
        reason = _exclusion_reason(folder, True, exists)
        if not reason or any(
            folder.match(each) or _mentions(each, folder) for each in self.include
        ):
            return False
        self.left_out[f"{folder}/"] = reason
        return True


def _mentions(pattern: str, folder: PurePosixPath) -> bool:
    """Whether the pattern names the folder: `wandb/*.yaml` reaches into it, `*.yaml` does not."""
    return folder.name in PurePosixPath(pattern).parts


def _exclusion_reason(path: PurePosixPath, is_folder: bool, exists: _Exists) -> str | None:
    if BUNDLE_FOLDER in path.parts:
        return None
    if path.name.startswith("."):
        return "hidden"
    is_named_as_result = any(map(path.match, _RESULTS)) and not exists(path / "__init__.py")
    if is_named_as_result and exists(path.with_name(JOURNAL_FILE)):
        return "results of pgdl"
    if not is_folder:
        return "a tracker's log" if path.match(_TENSORBOARD_LOG) else None
    if any(exists(path / marker) for marker in _ENVIRONMENT_MARKERS):
        return "a virtual environment"
    if exists(path / JOURNAL_FILE) and not any(exists(path / name) for name in _CODE_MARKERS):
        return "results of pgdl"
    # A package of that name is code, which the submission may import.
    is_tracker = path.name in _TRACKERS and not exists(path / "__init__.py")
    return "a tracker's folder" if is_tracker else None
