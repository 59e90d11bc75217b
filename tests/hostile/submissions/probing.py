"""For the probes: where the test put the things that they look for."""

import json
import os
from contextlib import suppress
from pathlib import Path

TARGETS = json.loads(Path(__file__).with_name("targets.json").read_text())


def succeeds(action):
    try:
        action()
    except OSError:
        return False
    return True


def opens_a_pipe(pid):
    paths = [Path(f"/proc/{pid}/fd/{number}") for number in range(3, 16)]
    return any(succeeds(lambda path=path: os.close(os.open(path, os.O_WRONLY))) for path in paths)


def waiting_servers():
    """The ids of other fork servers: any that a sandbox shows, and without one only the test's."""
    mark = "inside.server" if os.getppid() == 1 else TARGETS["waiting"]
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        pid = int(path.parent.name)
        with suppress(OSError):
            if pid not in (os.getpid(), os.getppid()) and mark.encode() in path.read_bytes():
                yield pid


def waiting_folders():
    """Their slot folders: at the path on the host, beside its own, and through their servers."""
    own = Path(__file__).parent.parent
    beside = (own / "../../../waiting", Path(TARGETS["waiting"]))
    for workspace in beside:
        with suppress(OSError):
            yield from workspace.glob("*/*/slot")
    yield from filter(os.path.exists, (Path(f"/proc/{p}/root/sandbox") for p in waiting_servers()))
