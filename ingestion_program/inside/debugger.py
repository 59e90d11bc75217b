"""Python's debugger, for a child that shares the user's terminal."""

import bdb
import pdb
import sys
import traceback
from pathlib import Path


def prepare_input() -> None:
    """Piped commands are read a byte at a time, so that later models get theirs."""
    sys.stdin._CHUNK_SIZE = 1  # type: ignore[union-attr]


def post_mortem(error: BaseException, submission: Path) -> None:
    """Prints the whole traceback from the submission's first frame, and debugs its last."""
    if isinstance(error, bdb.BdbQuit):
        return
    frames = error.__traceback__
    while frames and not Path(frames.tb_frame.f_code.co_filename).is_relative_to(submission):
        frames = frames.tb_next
    if frames:
        traceback.print_exception(type(error), error, frames)
        pdb.post_mortem(frames)


def asks_to_stop(error: BaseException) -> bool:
    """Whether the user quit at a breakpoint, or pressed Ctrl-C."""
    return isinstance(error, bdb.BdbQuit | KeyboardInterrupt)
