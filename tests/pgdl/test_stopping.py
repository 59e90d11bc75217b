import subprocess
import sys

IN_A_FINALIZER = """
import signal, time
from pgdl.stopping import stop_as_on_ctrl_c

class Stopped:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

class Broken:
    def __del__(self):
        raise ValueError("another error")

stop_as_on_ctrl_c()
try:
    Broken(), Stopped()
    time.sleep(30)
except KeyboardInterrupt:
    print("stopped")
"""


def test_a_stop_signal_that_arrives_in_a_finalizer_still_stops_the_command():
    done = subprocess.run([sys.executable, "-c", IN_A_FINALIZER], capture_output=True, text=True)
    assert done.stdout == "stopped\n"
    assert "another error" in done.stderr and "KeyboardInterrupt" not in done.stderr
