"""How a run on one model can end, whose fault that is, and what to do about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

MISSING_MODULE_ADVICE = "A site installs nothing."
"""How the advice after a ModuleNotFoundError begins."""


class Verdict(StrEnum):
    """How a run ended. `label` and `advice` are shown to the participant."""

    label: str
    advice: str

    def __new__(cls, value: str, label: str = "", advice: str = "") -> "Verdict":
        member = str.__new__(cls, value)
        member._value_, member.label, member.advice = value, label, advice
        return member

    OK = "ok", "Finished", "Every model was given a value."
    EXCEPTION = (
        "exception",
        "Raised an exception",
        "Reproduce it with pgdl run --debug, which opens the debugger where it was raised.",
    )
    BAD_VALUE = (
        "bad_value",
        "Returned no finite number",
        "Return one number that float() accepts. Look for a missing return, an array, "
        "a division by zero or the logarithm of zero.",
    )
    TIME_LIMIT = (
        "time_limit",
        "Ran out of time",
        "The limit holds for each model, and includes your imports. Use fewer samples, "
        "and pass them through the model in batches.",
    )
    MEMORY_LIMIT = (
        "memory_limit",
        "Ran out of memory",
        "Work in smaller batches, and do not gather the whole dataset or its activations.",
    )
    CRASHED = (
        "crashed",
        "Crashed",
        "The process ended without a result. Look for os._exit, a fault in native code, "
        "or too many processes or threads.",
    )
    CANCELLED = "cancelled", "Cancelled", "It was stopped before it finished."
    PLATFORM_FAULT = (
        "platform_fault",
        "Failed on our side",
        "Your code is not to blame, and this cost no quota. Try again, or tell the organizers.",
    )

    @property
    def advice_on_hidden_models(self) -> str:
        """For a submission that passed its trial, so that `pgdl run` would show nothing."""
        if self in (Verdict.OK, Verdict.CANCELLED, Verdict.PLATFORM_FAULT):
            return self.advice
        return ("" if self is Verdict.EXCEPTION else f"{self.advice} ") + (
            "Run pgdl check, which tries it on stand-ins for hidden models. Those may differ from "
            "public ones in size, input shape, classes and layers, and may have no initial weights."
        )

    @property
    def is_our_fault(self) -> bool:
        return self is Verdict.PLATFORM_FAULT


@dataclass(frozen=True)
class Outcome:
    """One run on one model. `value` is set when the verdict is `ok`.

    `log` and `error` are written by the submission: on a hidden task they are secret.
    `is_cuda_error` says that its exception came from CUDA, cuDNN or cuBLAS. It can forge that too.
    Only a local command gets `named_values`, in place of `value`. None is for one that is no finite
    number, and then the verdict is `bad_value`. It also gets `imported_files`, by module.
    """

    verdict: Verdict
    value: float | None = None
    seconds: float = 0.0
    peak_memory_bytes: int = 0
    log: str = ""
    error: str = ""
    is_cuda_error: bool = False
    named_values: Mapping[str, float | None] = field(default_factory=dict, hash=False)
    imported_files: Mapping[str, str] = field(default_factory=dict, compare=False)
