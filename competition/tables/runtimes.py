"""The runtime to which each phase is pinned."""

import json
from dataclasses import asdict
from functools import lru_cache

from pydantic import TypeAdapter
from sqlalchemy import Dialect, ForeignKey, Text, TypeDecorator, false
from sqlalchemy.orm import Mapped, mapped_column

from competition.base.pin import Pin
from competition.tables.base import Table

_parse_pin = lru_cache(maxsize=1024)(TypeAdapter(Pin).validate_json)


class PinText(TypeDecorator[Pin]):
    """A `Pin` as JSON text. Slots read every phase's pin often, so parsing is cached."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Pin | None, dialect: Dialect) -> str:
        return json.dumps(asdict(value or Pin()), sort_keys=True)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Pin:
        return _parse_pin(value or "{}")


class PhaseRuntime(Table):
    """A phase's runtime. Only slots that match its `pin` take the phase's work.

    `settled` is the part of the pin that a score depends on, or that an organizer chose. Claims set
    the rest, which lasts while an evaluation depends on it. `is_chosen` means that an organizer set
    the whole pin, which a competition file cannot do.
    """

    __tablename__ = "phase_runtimes"

    phase_id: Mapped[int] = mapped_column(ForeignKey("phases.id"), unique=True)
    pin: Mapped[Pin] = mapped_column(PinText)
    settled: Mapped[Pin] = mapped_column(PinText)
    is_chosen: Mapped[bool] = mapped_column(default=False, server_default=false())
