import json
import socket

import httpx

from tests.support.commands import are_gone, eventually, pgdl, running


def test_the_site_answers_logs_no_path_and_goes_when_serve_is_killed(tmp_path):
    variables = {"PGDL_DATA_DIR": tmp_path, "PGDL_SITE_PROCESSES": 2}
    with running("serve", "--port", 0, "--no-worker", **variables) as serve:
        address = serve.wait_for(r"http://\S+")[0]
        assert httpx.get(f"{address}/healthz", trust_env=False).status_code == 200
        with socket.create_connection(("127.0.0.1", httpx.URL(address).port)) as garbled:
            garbled.sendall(b"GET /welcome/secret-link\r\n\r\n")
            logged = json.loads(serve.wait_for(r".*Invalid request.*\n")[0])
        assert logged["event"] == "Invalid request from ip=127.0.0.1"
        started = serve.descendants()
        serve.process.kill()
    eventually(lambda: are_gone(started), 20)


def test_a_port_in_use_and_a_bad_setting_are_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = pgdl("serve", "--port", port, "--no-worker", PGDL_DATA_DIR=tmp_path)
    assert (result.returncode, "Try another --port" in result.stderr) == (2, True)
    result = pgdl("worker", PGDL_THREADS="many")
    assert (result.returncode, "PGDL_THREADS" in result.stderr) == (2, True)


def test_doctor_says_what_works_and_how_to_mend_the_rest(tmp_path):
    variables = {"PGDL_DATA_DIR": tmp_path / "data", "PGDL_SANDBOX_IMAGE": "pgdl-absent"}
    result = pgdl("doctor", PATH=tmp_path, **variables)
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert result.returncode == 1
    assert any(line.startswith("ok none Ran a test submission") for line in lines)
    assert "no bubblewrap bubblewrap is not installed. Try: sudo apt install bubblewrap" in lines
    assert lines[-1] == "no worker It needs docker or bubblewrap; see above."
    assert not (tmp_path / "data").exists()
