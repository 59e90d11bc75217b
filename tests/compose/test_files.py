"""What Docker Compose makes of the files. None of this starts a container."""

import subprocess
import sys

import pytest
import yaml
from dotenv import dotenv_values

from tests.support.compose import CHECKOUT, Project
from worker.settings import WorkerSettings

SECRETS = ("POSTGRES_PASSWORD", "REDIS_PASSWORD", "PGDL_SECRET_KEY")
URLS = ("PGDL_DATABASE_URL", "PGDL_BROKER_URL", "PGDL_STORE_URL")
MAIN, JOIN, GPU, TORCH = (f"docker-compose{part}.yml" for part in ("", ".join", ".gpu", ".torch"))

LISTEN_BEFORE_THE_ADDRESS_EXISTS = """
import fcntl, socket, struct
SET_FLAGS, SET_ADDRESS, UP = 0x8914, 0x8916, 1
control = socket.socket()
fcntl.ioctl(control, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
server = socket.create_server(("10.0.0.1", 5432))
address = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton("10.0.0.1"))
fcntl.ioctl(control, SET_ADDRESS, address)
socket.create_connection(("10.0.0.1", 5432))
"""


def configure(*files, given):
    project = Project(CHECKOUT / "example.env", *files, **dict.fromkeys(given, "given"))
    return project.run("config", check=False)


def services(*files):
    return yaml.safe_load(configure(*files, given=SECRETS + URLS).stdout)["services"]


@pytest.mark.parametrize(("file", "needed"), [(MAIN, SECRETS), (JOIN, URLS)])
def test_no_secret_and_no_url_has_a_default(file, needed):
    for missing in needed:
        refused = configure(file, given=set(needed) - {missing})
        assert refused.returncode != 0
        assert missing in refused.stderr.decode()


def test_each_env_file_has_secrets_of_its_own_and_is_never_replaced(tmp_path):
    found = []
    for folder in (tmp_path / "one", tmp_path / "two"):
        folder.mkdir()
        for exit_code in (0, 2):
            made = subprocess.run([CHECKOUT / "deploy/make-env"], cwd=folder, check=False)
            assert made.returncode == exit_code
            found += [dotenv_values(folder / ".env")[name] for name in SECRETS]
        assert (folder / ".env").stat().st_mode & 0o777 == 0o600
    assert len(set(found)) == 6
    assert all(len(secret) == 48 and secret.isalnum() for secret in found)


def test_every_setting_can_be_given():
    passed = {
        name for service in services(MAIN).values() for name in service.get("environment", ())
    }
    settings = {f"PGDL_{name.upper()}" for name in WorkerSettings.model_fields}
    assert settings - passed == {"PGDL_DATA_DIR", "PGDL_TENSORFLOW_PYTHON", "PGDL_TORCH_PYTHON"}


def test_a_joining_worker_is_the_sites_own_but_for_its_urls():
    own, joining = services(MAIN), services(JOIN)
    assert joining["sandbox"] == own["sandbox"]
    assert joining["worker"].pop("build") == own["migrate"]["build"]
    for worker in (own["worker"], joining["worker"]):
        worker["environment"] |= dict.fromkeys(URLS)
        worker["volumes"] = [mount for mount in worker["volumes"] if "/srv/pgdl" not in str(mount)]
        del worker["depends_on"]
    assert joining["worker"] == own["worker"]


@pytest.mark.parametrize("file", [MAIN, JOIN])
def test_the_gpu_file_gives_the_worker_gpus_and_an_image_with_cuda(file):
    found = services(file, GPU)
    sandbox, worker = found["sandbox"], found["worker"]
    assert (sandbox["build"]["dockerfile"], sandbox["build"]["args"]["DEVICE"]) == (
        "Dockerfile.gpu",
        "gpu",
    )
    assert worker["environment"]["PGDL_SANDBOX_IMAGE"] == sandbox["image"] == "pgdl-sandbox-gpu"
    (devices,) = worker["deploy"]["resources"]["reservations"]["devices"]
    assert "gpu" in devices["capabilities"]


@pytest.mark.parametrize("file", [MAIN, JOIN])
def test_the_torch_file_builds_the_image_before_the_worker_looks_for_it(file):
    found = services(file, TORCH)
    sandbox, worker = found["sandbox-torch"], found["worker"]
    assert sandbox["build"]["args"]["FRAMEWORK"] == "torch"
    assert worker["environment"]["PGDL_TORCH_SANDBOX_IMAGE"] == sandbox["image"]
    assert {"sandbox", "sandbox-torch"} <= worker["depends_on"].keys()


def test_the_kernel_setting_lets_a_port_wait_for_its_address():
    def in_an_empty_network(before):
        script = f'PATH=$PATH:/usr/sbin; {before} && "$0" -c "$1"'
        unshare = ["unshare", "--map-root-user", "--net", "sh", "-c", script]
        command = [*unshare, sys.executable, LISTEN_BEFORE_THE_ADDRESS_EXISTS]
        return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=False)

    assert "Cannot assign requested address" in in_an_empty_network("true").stderr
    done = in_an_empty_network("sysctl --load deploy/late-address.conf")
    assert done.returncode == 0, done.stderr
