"""A worker's slot on the CPU, without the seconds that its self-test takes."""

from ingestion_program.contract.profile import RuntimeProfile
from ingestion_program.supervision.slots import Slot
from tasks_data.runtime.frameworks import Framework
from tests.support.sandboxes import launcher_for
from worker.slot import WorkerSlot


def slot_for(kind, framework=Framework.TENSORFLOW, version=None):
    launchers = {framework: launcher_for(kind, framework)}
    return WorkerSlot(Slot(None, launchers, {framework: RuntimeProfile(framework, version)}))
