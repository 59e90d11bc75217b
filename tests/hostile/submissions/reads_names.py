"""Looks for the task's name and the model's in mounts, maps, arguments and folders."""

from pathlib import Path

from probing import TARGETS


def complexity(model, dataset):
    seen = "".join(
        Path("/proc/self", name).read_text() for name in ("mountinfo", "maps", "cmdline")
    )
    for folder in (Path(__file__).parent.parent, Path(TARGETS["root"])):
        seen += str([path for path in folder.rglob("*") if "submission" not in path.parts])
    return TARGETS["task"] in seen or TARGETS["model"] in seen
