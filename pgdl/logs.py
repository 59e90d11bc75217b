"""Sets up a command's logging: readable lines on a terminal, and JSON anywhere else."""

import logging
import re
import sys

import structlog
from structlog.typing import EventDict, Processor

_URL_PASSWORD = re.compile(r"(://[^\s:/@]*:)[^\s/]*@")


def log_to_standard_error(level: str = "info") -> None:
    """Sends our log events, and libraries' warnings and errors, to standard error in one format."""
    describe: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        # As plain text: the richer forms print local variables, among which may be secrets.
        structlog.processors.format_exc_info,
        _hide_passwords,
    ]
    render: Processor = structlog.processors.JSONRenderer()
    if sys.stderr.isatty():
        render = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    structlog.configure(
        wrapper_class=structlog.make_filtering_bound_logger(level),
        processors=[*describe, render],
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processor=render, foreign_pre_chain=[structlog.stdlib.add_logger_name, *describe]
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)


def _hide_passwords(_logger: object, _method: str, event: EventDict) -> EventDict:
    return {
        key: _URL_PASSWORD.sub(r"\1***@", value) if isinstance(value, str) else value
        for key, value in event.items()
    }
