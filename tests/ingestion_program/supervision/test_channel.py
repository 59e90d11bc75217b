import sys
import time
from contextlib import closing

import pytest

from ingestion_program.contract.limits import Limits
from ingestion_program.sandboxes.process import ProcessSandbox
from ingestion_program.supervision import channel
from ingestion_program.supervision.channel import Channel, Interrupted


@pytest.mark.parametrize(
    ("frozen_seconds", "verdict"), [(60, "time_limit"), (0.2, "platform_fault")]
)
def test_a_limit_that_passed_while_we_were_frozen_is_our_fault(
    monkeypatch, frozen_seconds, verdict
):
    monkeypatch.setattr(channel, "_FROZEN_SECONDS", frozen_seconds)
    silent = ProcessSandbox([sys.executable, "-S", "-c", "input()"], {}, Limits())
    with closing(silent), pytest.raises(Interrupted) as interruption:
        Channel(silent).next_event(time.monotonic() + 0.5, lambda: time.sleep(0.3))
    assert interruption.value.verdict == verdict
