"""The starting kit, as a participant downloads it."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import starting_kit
from competition.base.download import Download, Member, zipped
from ingestion_program.contract.submission import read_submission
from starting_kit.catalog import sample_path
from tasks_data.readers.archives import is_clutter
from tasks_data.runtime.frameworks import Framework

_KIT_NAME = "starting-kit.zip"
_SAMPLE_NAMES = {
    Framework.TENSORFLOW: "sample-submission.zip",
    Framework.TORCH: "sample-submission-torch.zip",
}


def sample_submission(framework: Framework) -> Download:
    return Download(_SAMPLE_NAMES[framework], [read_submission(sample_path(framework)).to_zip()])


def kit_download() -> Download:
    return Download(_KIT_NAME, [_kit_zip()])


@cache
def _kit_zip() -> bytes:
    """Made once, since anyone may ask for it."""
    return b"".join(zipped(_KIT_NAME, _members()).chunks)


def _members() -> Iterator[Member]:
    for sample in map(sample_submission, Framework):
        yield sample.filename, sample.chunks
    folder = Path(starting_kit.__file__).parent
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder.parent)
        if path.is_file() and not any(map(is_clutter, name.parts)):
            yield name.as_posix(), [path.read_bytes()]
