"""What can be shown without a GPU: plain files stand for the devices."""

import ctypes.util
import secrets
import sys
from dataclasses import replace

import pytest

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.slot_folder import SlotFolder
from ingestion_program.sandboxes.base import LaunchRequest, SandboxError
from ingestion_program.sandboxes.bubblewrap import BubblewrapLauncher
from ingestion_program.sandboxes.docker.launcher import DockerLauncher
from ingestion_program.sandboxes.gpu_locks import hold_gpus
from ingestion_program.sandboxes.gpus import Gpu, choose_gpus, find_gpus
from tasks_data.base.errors import InputError
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework
from tests.support.commands import pgdl
from tests.support.sandboxes import launcher_for


@pytest.fixture
def gpus(tmp_path):
    for name in ("driver", "devices"):
        (tmp_path / name).mkdir(0o755)
    devices = [tmp_path / "devices" / f"nvidia{index}" for index in range(3)]
    for device in [*devices, *map(devices[0].with_name, ("nvidiactl", "nvidia-uvm", "dxg"))]:
        device.touch()
    return [
        Gpu(i, f"GPU-{i}a", "Card", device, tmp_path / "driver") for i, device in enumerate(devices)
    ]


def test_gpus_are_named_by_index_or_uuid_and_each_counts_once(gpus):
    assert choose_gpus(gpus, "2, GPU-0a,0") == [gpus[2], gpus[0]]
    with pytest.raises(InputError, match=r"no GPU '3'. This machine has 0 \(Card\), 1"):
        choose_gpus(gpus, "0,3")


@pytest.mark.parametrize("is_on_wsl", [False, True])
def test_a_gpu_that_one_slot_holds_is_not_free_for_another(gpus, is_on_wsl):
    if is_on_wsl:
        gpus = [
            replace(g, device=g.device.with_name("dxg"), uuid=secrets.token_hex()) for g in gpus
        ]
    with hold_gpus(gpus[:2]) as first, hold_gpus(gpus) as second:
        assert first == gpus[:2]
        assert [gpu.problem for gpu in second] == ["Another slot on this host holds it."] * 2 + [
            None
        ]
    with hold_gpus(gpus) as later:
        assert later == gpus


def test_a_container_asks_for_exactly_its_gpu(gpus, tmp_path):
    launch_request = LaunchRequest(SlotFolder(tmp_path), Limits(), Runtime(), Framework.TENSORFLOW)
    options = DockerLauncher("image", "owner", gpus[1], runtime="runsc").options(launch_request)
    (request,) = options["device_requests"]
    assert (request["DeviceIDs"], request["Count"]) == (["GPU-1a"], 0)
    assert options["runtime"] == "runsc"
    without = DockerLauncher("image", "owner").options(launch_request)
    assert without["device_requests"] == []
    assert without["environment"]["NVIDIA_VISIBLE_DEVICES"] == "void"


def test_bubblewrap_shows_exactly_its_gpu(gpus, tmp_path):
    launcher_for("bubblewrap")
    launcher = BubblewrapLauncher(gpus[1])
    script = f"ls {tmp_path / 'devices'}; echo $CUDA_VISIBLE_DEVICES"
    result = pgdl(program=launcher.command(["/bin/sh", "-c", script], 1), **launcher.environment())
    assert result.stdout.split() == ["nvidia-uvm", "nvidia1", "nvidiactl", "GPU-1a"], result.stderr


@pytest.mark.parametrize("has_gpu", [True, False])
def test_bubblewrap_shows_the_hosts_devices_in_sys_only_for_a_gpu_and_read_only(gpus, has_gpu):
    launcher_for("bubblewrap")
    launcher = BubblewrapLauncher(gpus[0] if has_gpu else None)
    mounts = pgdl(program=launcher.command(["/bin/cat", "/proc/mounts"], 1)).stdout.splitlines()
    options = {line.split()[1]: line.split()[3][:2] for line in mounts if " /sys" in line}
    assert "/sys/devices" in options if has_gpu else not options
    assert set(options.values()) <= {"ro"}


def test_a_missing_device_of_the_driver_is_named_with_the_remedy(gpus):
    gpus[0].device.with_name("nvidia-uvm").unlink()
    with pytest.raises(SandboxError, match=r"CUDA needs \S+/nvidia-uvm, .* nvidia-modprobe"):
        BubblewrapLauncher(gpus[0]).require_usable()


@pytest.mark.parametrize(("vendor", "is_refused"), [("0x10de", True), ("0x8086", False)])
def test_an_nvidia_card_without_a_driver_is_an_error(tmp_path, vendor, is_refused):
    if ctypes.util.find_library("nvidia-ml"):
        pytest.skip("This machine has the driver.")
    (tmp_path / "card").mkdir()
    (tmp_path / "card/vendor").write_text(f"{vendor}\n")
    (tmp_path / "card/class").write_text("0x030200\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ingestion_program.sandboxes.gpus.PCI_DEVICES", tmp_path)
        if is_refused:
            with pytest.raises(InputError, match="has an NVIDIA card, and no driver"):
                find_gpus()
        else:
            assert find_gpus() == []


def test_what_cuda_may_call_as_it_starts_is_then_refused_to_every_thread():
    script = """
import ctypes
from concurrent.futures import ThreadPoolExecutor
from ingestion_program.inside.confinement import filter_calls, confine_server
libc, thread = ctypes.CDLL(None), ThreadPoolExecutor(1)
libc.prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0)))  # PR_SET_NO_NEW_PRIVS
confine_server(is_sandboxed=True, has_gpu=True)
print(thread.submit(libc.memfd_create, b"", 0).result() >= 0)
filter_calls()
print(thread.submit(libc.memfd_create, b"", 0).result() >= 0)
"""
    assert pgdl(program=(sys.executable, "-c", script)).stdout.split() == ["True", "False"]
