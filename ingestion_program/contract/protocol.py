"""What the supervisor and the fork server say to each other: one JSON object a line.

The server is started with a `Setup` as its argument, and says `imported`. Its slot folder needs no
submission until it is sent its first line: a JSON list of the modules that loading the task's
models and data needs. It imports those and the submission's libraries, and says `ready`.

Each further newline asks it to run the model that is now in the slot folder. It then says `started`
before any of the submission's code runs, `output` and `memory` as they come, and `ended` when
nothing of that run is left.

Only if a local command has put a `LocalRequest` into the slot folder may `file` events come before
`ended`, or the result be a `LocalResult`. Otherwise the supervisor accepts neither.
"""

import signal
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, TypeAdapter, model_validator

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.local_call import MAX_NAMED_VALUES, ValueName
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework

MAX_LINE_BYTES = 512 * 1024
MAX_RESULT_BYTES = 64 * 1024
FILE_PART_BYTES = 192 * 1024
MAX_ERROR_CHARACTERS = 8000
LOADED = b"\x06"
"""From a child to the server when its model is loaded, and back when the clock is running."""


class Setup(BaseModel):
    """The fork server's configuration. `folder` is the slot folder, as the server sees it.

    With `is_sandboxed`, every other process, /dev/shm and the memory cgroup belong to the sandbox.
    """

    folder: Path
    framework: Framework
    limits: Limits
    runtime: Runtime
    is_sandboxed: bool
    has_gpu: bool


class Imported(BaseModel):
    """The server has imported its framework, and waits for a submission."""

    event: Literal["imported"] = "imported"


class Ready(BaseModel):
    """The server has imported its libraries, and waits for a model."""

    event: Literal["ready"] = "ready"
    versions: dict[str, str]


class Started(BaseModel):
    """The model is loaded, and the submission's time begins."""

    event: Literal["started"] = "started"


class Output(BaseModel):
    """Text that the submission printed."""

    event: Literal["output"] = "output"
    text: str


class Memory(BaseModel):
    """The child's memory has reached a new peak."""

    event: Literal["memory"] = "memory"
    peak_bytes: int = Field(ge=0, lt=2**63)


class FilePart(BaseModel):
    """The next bytes of a file that the submission wrote. It has exited by now."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    event: Literal["file"] = "file"
    path: str
    data: bytes


class Ended(BaseModel):
    """The child and all that it started have exited.

    `result` is whatever it wrote: a `ChildResult` as JSON, unless it misbehaved. A negative
    `exit_code` is the signal that ended it. `reusable` says that the sandbox is clean.
    """

    event: Literal["ended"] = "ended"
    result: str
    exit_code: int = Field(gt=-signal.NSIG, le=255)
    out_of_memory: bool
    reusable: bool


class ChildResult(BaseModel):
    """What a child reports of its run.

    The submission can forge this, so it can claim only what it could bring about anyway.
    """

    verdict: Literal[Verdict.OK, Verdict.EXCEPTION, Verdict.BAD_VALUE, Verdict.MEMORY_LIMIT]
    value: FiniteFloat | None = None
    error: str = Field("", max_length=MAX_ERROR_CHARACTERS)
    is_cuda_error: bool = False

    @model_validator(mode="after")
    def _has_a_value_if_ok(self) -> Self:
        if (self.verdict is Verdict.OK) != (self.value is not None):
            raise ValueError("exactly the verdict ok has a value")
        return self


class LocalResult(ChildResult):
    """What a child reports to a local command.

    `named_values` are those of a dict, with None for each that is no finite number. The verdict is
    `cancelled` if the user quit the debugger. `imported_files` are those of other code, by module.
    """

    verdict: Literal[  # type: ignore[assignment]
        Verdict.OK, Verdict.EXCEPTION, Verdict.BAD_VALUE, Verdict.MEMORY_LIMIT, Verdict.CANCELLED
    ]
    named_values: dict[ValueName, FiniteFloat | None] = Field({}, max_length=MAX_NAMED_VALUES)
    imported_files: dict[str, str] = {}

    @model_validator(mode="after")
    def _has_a_value_if_ok(self) -> Self:
        values = self.named_values.values() or [self.value]
        if (self.verdict is Verdict.OK) == (None in values):
            raise ValueError("exactly the verdict ok has all its values")
        return self


Event = Imported | Ready | Started | Output | Memory | FilePart | Ended
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="event")])
