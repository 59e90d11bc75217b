import json
import os
import secrets
import socket
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import docker
import httpx
import psutil
import pytest

from tests.support.commands import are_gone, eventually, pgdl, running
from tests.support.recipes import write_recipe
from tests.support.sandboxes import IMAGE, NO_IMAGES, launcher_for


def test_the_site_answers_logs_no_path_and_goes_when_serve_is_killed(tmp_path):
    variables = {"PGDL_DATA_DIR": tmp_path, "PGDL_SITE_PROCESSES": 2}
    with running("serve", "--port", 0, "--no-worker", **variables) as serve:
        address = serve.wait_for(r"http://\S+")[0]
        assert httpx.get(f"{address}/healthz", trust_env=False).status_code == 200
        with socket.create_connection(("127.0.0.1", httpx.URL(address).port)) as garbled:
            garbled.sendall(b"GET /welcome/secret-link garbled\r\n\r\n")
            logged = json.loads(serve.wait_for(r".*Error handling request.*\n")[0])
        assert logged["event"] == "Error handling request from 127.0.0.1"
        assert "secret-link" not in serve.output
        started = serve.descendants()
        serve.process.kill()
    eventually(lambda: are_gone(started), 20)


@pytest.mark.slow
def test_the_site_keeps_an_idle_connection_for_longer_than_a_client_reuses_it(tmp_path):
    with running("serve", "--port", 0, "--no-worker", PGDL_DATA_DIR=tmp_path) as serve:
        port = httpx.URL(serve.wait_for(r"http://\S+")[0]).port
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            for pause in (0, httpx.Limits().keepalive_expiry + 1):
                time.sleep(pause)
                connection.request("GET", "/healthz")
                answer = connection.getresponse()
                answer.read()
                assert (answer.status, answer.will_close) == (200, False)


@pytest.mark.slow
def test_a_port_in_use_and_a_bad_setting_are_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = pgdl("serve", "--port", port, "--no-worker", PGDL_DATA_DIR=tmp_path)
    assert (result.returncode, "Try another --port" in result.stderr) == (2, True)
    result = pgdl("worker", PGDL_THREADS="many")
    assert (result.returncode, "PGDL_THREADS" in result.stderr) == (2, True)


@pytest.mark.slow
def test_where_bubblewrap_is_forbidden_serve_refuses_and_the_demo_says_so_and_goes_on(tmp_path):
    refusal = "bwrap: setting up uid map: Permission denied"  # as under AppArmor
    (tmp_path / "bwrap").write_text(f"#!/bin/sh\necho '{refusal}' >&2\nexit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    variables = {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "PGDL_DATA_DIR": tmp_path / "data",
        **NO_IMAGES,
    }
    refused = pgdl("serve", "--port", 0, **variables)
    assert (refused.returncode, refusal in refused.stderr) == (2, True)
    for seed, part in enumerate(("public", "phase-1", "phase-2")):
        write_recipe(tmp_path / "recipes" / part, part, seed=seed)
    with running("demo", "--port", 0, "--recipes", tmp_path / "recipes", **variables) as demo:
        demo.wait_for(f"{refusal}.*\nThe demo will run uploads unisolated")
        address = demo.wait_for(r"http://\S+")[0]
        eventually(lambda: "notice unsandboxed" in httpx.get(address, trust_env=False).text)
        link = demo.wait_for(r"secret link: (\S+)")[1]
        assert "Create account" in httpx.get(link, trust_env=False).text
        assert "Create account" not in httpx.get(f"{address}/register", trust_env=False).text


@pytest.mark.slow
def test_a_dead_worker_is_replaced_and_never_in_a_weaker_sandbox(tmp_path):
    launcher_for("docker")
    launcher_for("bubblewrap")
    image = f"pgdl-{secrets.token_hex(4)}"
    variables = NO_IMAGES | {"PGDL_DATA_DIR": tmp_path, "PGDL_SANDBOX_IMAGE": image}
    with closing(docker.from_env()) as client, ExitStack() as tagged:
        client.images.get(IMAGE).tag(image)
        tagged.callback(client.images.remove, image)
        with running("serve", "--port", 0, **variables) as serve:
            address = serve.wait_for(r"http://\S+")[0]
            serve.wait_for("worker ready")
            tagged.close()
            children = psutil.Process(serve.process.pid).children()
            spawned = [child for child in children if "--multiprocessing-fork" in child.cmdline()]
            (worker,) = [child for child in spawned if not child.net_connections()]
            worker.kill()
            second = serve.wait_for(r"(?s)Another starts.*?(worker ready|Docker has no image)")
            assert second[1] == "Docker has no image"
            assert httpx.get(f"{address}/healthz", trust_env=False).status_code == 200


@pytest.mark.slow
def test_doctor_says_what_works_and_how_to_mend_the_rest(tmp_path):
    variables = {"PGDL_DATA_DIR": tmp_path / "data", **NO_IMAGES}
    result = pgdl("doctor", PATH=tmp_path, **variables)
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert result.returncode == 1
    assert any(line.startswith("ok none Ran a test submission") for line in lines)
    assert "no bubblewrap bubblewrap is not installed. Try: sudo apt install bubblewrap" in lines
    assert lines[-1] == "no worker It needs docker or bubblewrap; see above."
    assert not (tmp_path / "data").exists()
