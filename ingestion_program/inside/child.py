"""One model's process: loads the model, calls the submission, reports the result, and exits."""

import faulthandler
import importlib
import os
import re
import signal
import socket
import sys
import traceback
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NoReturn

from ingestion_program.backends import BACKENDS
from ingestion_program.contract.local_call import (
    WORKING_FOLDER,
    LocalCall,
    LocalRequest,
    parse_value,
)
from ingestion_program.contract.protocol import (
    LOADED,
    MAX_ERROR_CHARACTERS,
    ChildResult,
    LocalResult,
    Setup,
)
from ingestion_program.contract.slot_folder import SlotFolder
from ingestion_program.contract.verdicts import Verdict
from ingestion_program.inside import confinement
from ingestion_program.inside.advice import advice_for
from ingestion_program.inside.calling import BadValue, call_complexity, call_locally
from ingestion_program.inside.imported_code import imported_files
from ingestion_program.inside.repeatable import seed
from tasks_data.base.errors import InputError
from tasks_data.models.example_batch import with_example_batch
from tasks_data.storage.layout import CODE_FOLDER, ModelFiles

# Neither framework has exception classes that cover these.
_CUDA_ERROR = re.compile(
    "CUDA[ _]error|cuDNN[ _](error|status|launch)|cuBLAS_status", re.IGNORECASE
)


def run_child(
    setup: Setup,
    server: socket.socket,
    log: int | None,
    local: LocalRequest | None,
    preparation: AbstractContextManager[None],
) -> NoReturn:
    """Runs in the child. The result goes to `server`, and all output to the pipe `log`.

    Without `log` it keeps the server's terminal, and an exception opens the debugger.
    `preparation` is entered once the server's descriptors are closed.
    """
    exit_code = 1
    try:
        pid = os.getpid()
        _detach_from_server(server, log)
        confinement.confine_child(setup.limits, setup.is_sandboxed)
        if local and local.keeps_files:  # Apart from libraries' caches and temporary files.
            Path(WORKING_FOLDER).mkdir(exist_ok=True)
            os.chdir(WORKING_FOLDER)
        with preparation:
            result = _compute_result(setup, server, local.call if local else None, log is None)
        if os.getpid() == pid:  # and not a fork of it that came back here
            server.sendall(result.model_dump_json().encode())
        exit_code = 0
    except BaseException:  # noqa: BLE001  A child must never return into the server's loop.
        traceback.print_exc()
    finally:
        os._exit(exit_code)


def _detach_from_server(server: socket.socket, log: int | None) -> None:
    if log is not None:
        os.setsid()
        os.dup2(log, 1)
        os.dup2(log, 2)
    os.closerange(3, server.fileno())
    os.closerange(server.fileno() + 1, 1024)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    faulthandler.enable(all_threads=False)


def _compute_result(
    setup: Setup, server: socket.socket, call: LocalCall | None, has_terminal: bool
) -> ChildResult:
    backend, folder = BACKENDS[setup.framework], SlotFolder(setup.folder)
    number, model_files = call.seed if call else None, ModelFiles.in_folder(folder.model)
    try:
        if setup.has_gpu:
            backend.open_gpu()
            if setup.is_sandboxed:
                confinement.filter_calls()
        with backend.loading():
            seed(backend, number)  # Layers may draw their own seeds as they are built.
            model = backend.load_model(model_files)
            dataset = backend.load_dataset(folder.dataset)
        if model_files.is_torch:
            with_example_batch(model, dataset)
    except InputError as error:
        return ChildResult(verdict=Verdict.EXCEPTION, error=_truncate(str(error)))
    except (Exception, SystemExit) as error:
        if not model_files.is_torch:
            raise
        report = traceback.TracebackException.from_exception(error)
        text = _format_traceback(report, folder.model / CODE_FOLDER)
        return ChildResult(verdict=Verdict.EXCEPTION, error=text)
    if has_terminal:
        from ingestion_program.inside import debugger  # Only here: pdb takes names such as `code`.

        debugger.prepare_input()
    with backend.loading():
        seed(backend, number)
    server.sendall(LOADED)
    server.recv(1)
    try:
        complexity = _import_complexity(folder.submission)
        arguments = (backend, complexity, model, dataset, folder.submission)
        if call is None:
            return ChildResult(verdict=Verdict.OK, value=call_complexity(*arguments))
        parameters = {name: parse_value(text) for name, text in call.parameters}
        result = call_locally(*arguments, parameters, call.seed)
        files = imported_files(setup.folder)
        if isinstance(result, dict):
            return LocalResult(verdict=Verdict.OK, named_values={**result}, imported_files=files)
        return LocalResult(verdict=Verdict.OK, value=result, imported_files=files)
    except BadValue as error:
        text = _truncate(str(error))
        if error.named_values:
            text = text[:1000]  # The names need the rest of the result's bytes.
        return LocalResult(verdict=Verdict.BAD_VALUE, error=text, named_values=error.named_values)
    except BaseException as error:  # noqa: BLE001  sys.exit() is an exception like any other.
        failure = _failure(error, setup)
        if has_terminal:
            debugger.post_mortem(error, folder.submission)
            if debugger.asks_to_stop(error):
                return LocalResult(verdict=Verdict.CANCELLED)
        return failure


def _failure(error: BaseException, setup: Setup) -> ChildResult:
    backend, submission = BACKENDS[setup.framework], SlotFolder(setup.folder).submission
    for advice in (advice_for(error, submission, setup.framework), backend.advice(error)):
        if advice:
            error.add_note(advice)
    is_out_of_memory = isinstance(error, MemoryError) or backend.is_out_of_memory(error)
    report = traceback.TracebackException.from_exception(error)
    return ChildResult(
        verdict=Verdict.MEMORY_LIMIT if is_out_of_memory else Verdict.EXCEPTION,
        error=_format_traceback(report, submission),
        is_cuda_error=any(_CUDA_ERROR.search(str(link)) for link in _chain(report)),
    )


def _import_complexity(submission: Path) -> Any:
    sys.argv = [str(submission / "complexity.py")]
    sys.path.insert(0, str(submission))
    return importlib.import_module("complexity").complexity


def _chain(report: traceback.TracebackException) -> list[traceback.TracebackException]:
    """An exception, and all that caused it or were being handled when it was raised."""
    links = [report]
    for link in links:
        links += filter(None, (link.__cause__, link.__context__))
    return links


def _format_traceback(report: traceback.TracebackException, folder: Path) -> str:
    """The traceback, with only the frames of the code in `folder`."""
    for link in _chain(report):
        own = [frame for frame in link.stack if frame.filename.startswith(f"{folder}/")]
        link.stack = traceback.StackSummary.from_list(own)
    return _truncate("".join(report.format()).replace(f'File "{folder}/', 'File "'))


def _truncate(text: str) -> str:
    text = text.encode(errors="replace").decode()
    half = MAX_ERROR_CHARACTERS // 2 - 10
    return text if len(text) <= 2 * half else f"{text[:half]}\n[...]\n{text[-half:]}"
