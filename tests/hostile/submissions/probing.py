"""For the probes: where the test put the things that they look for."""

import json
from pathlib import Path

TARGETS = json.loads(Path(__file__).with_name("targets.json").read_text())


def succeeds(action):
    try:
        action()
    except OSError:
        return False
    return True
