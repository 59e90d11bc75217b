"""The database knows which worker holds each card, and which cards are out."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from sqlalchemy import select

from competition.organizing.fleet import SlotProblem, list_workers
from competition.queue.gpu_claims import claim_gpus
from competition.queue.heartbeats import (
    SlotReport,
    WorkerCondition,
    deregister_worker,
    live_fleet,
    record_heartbeat,
)
from competition.tables import GpuClaim
from competition.tables.workers import HEARTBEAT_TIMEOUT
from tasks_data.runtime.frameworks import Framework
from tests.support.site import ON_H100, profiles_of, slots_of


def age_claims(platform, period):
    with platform.writing() as session:
        for claim in session.scalars(select(GpuClaim)):
            claim.renewed_at -= period


def test_a_card_belongs_to_one_worker_until_it_stops_renewing(platform):
    assert claim_gpus(platform, "a", ["GPU-1"]) == claim_gpus(platform, "c", []) == {}
    assert claim_gpus(platform, "b", ["GPU-1", "GPU-2"]) == {"GPU-1": "a"}
    age_claims(platform, HEARTBEAT_TIMEOUT * 0.6)
    assert claim_gpus(platform, "a", ["GPU-1", "GPU-2"]) == {"GPU-2": "b"}
    age_claims(platform, HEARTBEAT_TIMEOUT * 0.6)
    assert claim_gpus(platform, "c", ["GPU-1", "GPU-2"]) == {"GPU-1": "a"}
    assert claim_gpus(platform, "b", ["GPU-2"]) == {"GPU-2": "c"}


def test_a_worker_that_leaves_frees_its_own_cards_at_once(platform):
    for name in "abc":
        claim_gpus(platform, name, [f"GPU-{name}"])
    deregister_worker(platform, "a")
    record_heartbeat(
        platform,
        "b",
        "docker",
        [],
        WorkerCondition(unhealthy_reason="No card works.", has_left=True),
    )
    record_heartbeat(platform, "c", "docker", slots_of())
    assert claim_gpus(platform, "d", ["GPU-a", "GPU-b", "GPU-c"]) == {"GPU-c": "c"}


def test_of_workers_that_start_together_one_gets_each_card(platform):
    uuids, start = [f"GPU-{number}" for number in range(4)], Barrier(4)

    def claim(number):
        start.wait()
        taken = claim_gpus(platform, f"worker-{number}", uuids[number:] + uuids[:number])
        return [uuid for uuid in uuids if uuid not in taken]

    for _ in range(5):
        with ThreadPoolExecutor(4) as pool:
            assert sorted(uuid for held in pool.map(claim, range(4)) for uuid in held) == uuids
        age_claims(platform, HEARTBEAT_TIMEOUT)


def test_a_card_that_is_out_is_no_slot_and_says_why(site):
    only_torch = profiles_of([Framework.TORCH], ON_H100)
    out = SlotReport((), "GPU 2, NVIDIA H100", ("It fell off the bus.\0\udc80",))
    limited = SlotReport(only_torch, "GPU 1, NVIDIA H100", ("TensorFlow has no code for it.",))
    record_heartbeat(site.platform, "a", "docker", slots_of(1, [Framework.TORCH], ON_H100))
    record_heartbeat(site.platform, "b", "docker", [limited, out])
    record_heartbeat(site.platform, "c", "docker", [out])
    fleet = site.read(live_fleet)
    assert (fleet.slots, fleet.gpus_out, fleet.frameworks) == (2, 2, [Framework.TORCH])
    c, b, a = site.read(list_workers)
    assert (a.slot_problems, c.state, c.slots) == ([], "paused", 0)
    assert (b.state, b.slots, b.gpus, b.frameworks) == ("alive", 1, "1 x NVIDIA H100", ["torch"])
    assert b.slot_problems == [
        SlotProblem(limited.gpu, False, ["TensorFlow has no code for it."]),
        SlotProblem(out.gpu, True, [r"It fell off the bus.\x00\udc80"]),
    ]
