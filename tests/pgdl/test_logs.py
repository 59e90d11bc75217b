import json
import subprocess
import sys

PROGRAM = """
import logging, structlog
from pgdl.logs import log_to_standard_error

log_to_standard_error()
with structlog.contextvars.bound_contextvars(submission=7):
    try:
        password = "hu" + "sh"
        raise OSError(f"postgresql://pgdl:{password}@db/pgdl\\nsecond line")
    except OSError:
        structlog.get_logger().exception("ours")
    logging.getLogger("celery").error("Cannot connect to %s", "redis://:hush@hush@broker:6379/0")
"""


def test_logs_are_json_lines_with_the_submission_and_no_password():
    text = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True).stderr
    ours, celerys = map(json.loads, text.splitlines())
    assert (ours["submission"], celerys["submission"], celerys["level"]) == (7, 7, "error")
    assert "postgresql://pgdl:***@db/pgdl" in ours["exception"]
    assert "hush" not in text
