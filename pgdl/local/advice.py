"""Advice that needs the user's own folder, which a sandbox does not see."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

from ingestion_program.contract.entry_point import ENTRY_FILE
from ingestion_program.contract.verdicts import MISSING_MODULE_ADVICE, Outcome

_MISSING_MODULE = re.compile(r"^ModuleNotFoundError: No module named '(\w{1,200})", re.MULTILINE)
_MISSING_FILE = re.compile(r"^FileNotFoundError: (?:.*/submission/|.*: ')([\w.-]{1,200})", re.M)


def with_real_cause(outcome: Outcome, submission: Path) -> Outcome:
    """Corrects the advice, if a .py file was named alone and what it lacks is beside it."""
    if not outcome.error or submission.suffix.lower() != ".py" or not submission.is_file():
        return outcome
    modules, files = (p.findall(outcome.error) for p in (_MISSING_MODULE, _MISSING_FILE))
    names = [*(f"{module}.py" for module in modules), *modules, *files]
    beside = [name for name in names if name.strip(".") and submission.with_name(name).exists()]
    if not beside:
        return outcome
    folder = shlex.quote(str(submission.parent))
    rename = "" if submission.name == ENTRY_FILE else f"Call it {ENTRY_FILE}. "
    advice = (
        f"{beside[0]} lies beside {submission.name}, but a file that you name runs alone. "
        f"{rename}Name its folder instead: {folder}"
    )
    error = outcome.error.partition(MISSING_MODULE_ADVICE)[0].rstrip()
    return replace(outcome, error=f"{error}\n{advice}\n")
