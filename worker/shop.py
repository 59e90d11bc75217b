"""What the slots of a worker share."""

import threading
from dataclasses import dataclass
from pathlib import Path

from competition.platform import Platform
from tasks_data.runtime import Runtime
from worker.cache import Cache
from worker.leases import Leases


@dataclass(frozen=True)
class Shop:
    name: str
    platform: Platform
    cache: Cache
    leases: Leases
    runtime: Runtime
    workspace: Path
    slice_seconds: float
    stopping: threading.Event
