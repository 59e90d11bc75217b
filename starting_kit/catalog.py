"""Where the kit's measures and its sample submissions are. Imports none of them."""

from pathlib import Path

from tasks_data.base.errors import InputError, listing
from tasks_data.runtime.frameworks import Framework

SAMPLE = Path(__file__).with_name("sample")
_MEASURES = Path(__file__).with_name("measures")


def sample_path(framework: Framework) -> Path:
    """The folder of the sample submission, which holds its complexity.py."""
    return SAMPLE.with_name("sample_torch") if framework is Framework.TORCH else SAMPLE


def measure_names() -> list[str]:
    return sorted(path.stem for path in _MEASURES.glob("[!_]*.py"))


def measure_path(name: str) -> Path:
    names = measure_names()
    if name not in names:
        raise InputError(f"There is no measure {name!r}. The kit has {listing(names, len(names))}.")
    return _MEASURES / f"{name}.py"


def submission_path(name: str | Path) -> Path:
    """What a user means by SUBMISSION: a file or a folder, or else a measure of the kit."""
    if isinstance(name, Path) or not name.isidentifier():
        return Path(name)
    # A folder without code, such as the results of `--out vpm`, does not hide the kit's measure.
    has_no_code = Path(name).is_dir() and not any(Path(name).rglob("complexity.py"))
    if Path(name).exists() and not (has_no_code and name in measure_names()):
        return Path(name)
    try:
        return measure_path(name)
    except InputError as error:
        raise InputError(f"There is no file or folder {name!r}. {error}") from error
