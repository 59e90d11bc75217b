"""Names the real cause of a submission's exception, where its own message would mislead."""

import sys
from pathlib import Path

from ingestion_program.contract.libraries import describe_libraries, libraries_of
from ingestion_program.contract.verdicts import MISSING_MODULE_ADVICE
from tasks_data.runtime.frameworks import Framework


def advice_for(error: BaseException, submission: Path, framework: Framework) -> str | None:
    if name := _shadowed_name(error, submission):
        return (
            f"Python or a library already has a module named {name}, which is imported in place "
            f"of yours. Rename yours, such as to my_{name}."
        )
    if isinstance(error, ModuleNotFoundError):
        libraries = describe_libraries(libraries_of(framework))
        return (
            f"{MISSING_MODULE_ADVICE} It has {framework.label}, {libraries}. "
            "Put other Python modules beside complexity.py, and submit the whole folder. "
            "List other packages in a requirements.txt there, and use pgdl pack or pgdl submit."
        )
    if isinstance(error, FileNotFoundError) and _is_own_file(error.filename, submission):
        return (
            "That file is in your submission, which is not the working directory. "
            "Give complexity the parameter program_dir, and open it there."
        )
    if type(error).__name__ == "BdbQuit":
        return "It reached a breakpoint(), which works only under: pgdl run --debug"
    return None


def _shadowed_name(error: BaseException, submission: Path) -> str | None:
    """The module that the error is about, if the submission has one of that name in vain."""
    name = None
    if isinstance(error, ImportError):
        name = error.name
    elif isinstance(error, AttributeError) and isinstance(error.obj, type(sys)):
        name = error.obj.__name__
    name = (name or "").partition(".")[0]
    if (module := sys.modules.get(name)) is None:
        return None
    places = [getattr(module, "__file__", None), *getattr(module, "__path__", ())]
    if any(place and Path(place).is_relative_to(submission) for place in places):
        return None
    has_own = (submission / f"{name}.py").is_file() or any((submission / name).glob("*.py"))
    return name if has_own else None


def _is_own_file(name: object, submission: Path) -> bool:
    return isinstance(name, str) and not Path(name).is_absolute() and (submission / name).exists()
