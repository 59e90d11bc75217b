"""What a model costs on a GPU slot, beside a plain PyTorch loop in this process.

The network is the stand-in of 2020's size. Each time includes loading the model, and is the median
of the runs after the first. Both sides compute in float32, with TF32 off.
"""

import os
import runpy
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.reading import read_submission
from ingestion_program.sandboxes.base import ISOLATING, Launcher, SandboxKind
from ingestion_program.sandboxes.gpus import wanted_gpus
from ingestion_program.sandboxes.select import Launchers
from ingestion_program.sandboxes.settings import SandboxSettings
from ingestion_program.supervision.supervisor import Supervisor
from starting_kit.stand_ins import STAND_INS
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.layout import ModelFiles

SUBMISSIONS = Path(__file__).with_name("submissions")
FULL_SIZE = next(each for each in STAND_INS if each.name == "full-size")


def _timed(work: Callable[[], float], runs: int) -> tuple[float, float]:
    """The seconds, and the value."""
    seconds = []
    for _ in range(1 + runs):
        start, value = time.perf_counter(), work()
        seconds.append(time.perf_counter() - start)
    return median(seconds[1:]), value


def _on_slot(launcher: Launcher, name: str, folder: Path, runs: int) -> tuple[float, float]:
    submission = read_submission(SUBMISSIONS / launcher.framework / name)
    with Supervisor(launcher, submission, folder, Limits(), Runtime()) as supervisor:

        def work() -> float:
            outcome = supervisor.run(ModelFiles.in_folder(folder))
            if outcome.value is None:
                raise click.ClickException(f"{name} failed: {outcome.error}\n{outcome.log}")
            return outcome.value

        return _timed(work, runs)


def _in_process(folder: Path, device: str, runs: int) -> tuple[float, float]:
    import torch

    from tasks_data.torch.dataset import load_dataset
    from tasks_data.torch.model import load_model

    torch.backends.cudnn.allow_tf32 = False
    measure = runpy.run_path(str(SUBMISSIONS / "torch/mean_margin.py"))["complexity"]
    files, dataset = ModelFiles.in_folder(folder), load_dataset(folder, device)
    return _timed(lambda: measure(load_model(files, device), dataset), runs)


@click.command(help=__doc__)
@click.option("--examples", default=FULL_SIZE.examples, show_default=True)
@click.option("--runs", default=2, show_default=True)
@click.option("--device", default="cuda", help="The plain loop's. cpu is for a rehearsal.")
def main(examples: int, runs: int, device: str) -> None:
    gpu = next((gpu for gpu in wanted_gpus(None) if not gpu.problem), None)
    if gpu is None:
        raise click.ClickException("No GPU is found. See: nvidia-smi")
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu.uuid
    launchers = Launchers(SandboxSettings.load(), f"benchmark-{os.getpid()}")
    kinds: tuple[SandboxKind, ...] = (*ISOLATING, "none")
    margin_seconds, failures = {}, []
    with TemporaryDirectory() as name:
        folder = Path(name)
        replace(FULL_SIZE, examples=examples).write(folder)
        for framework in launchers.frameworks("none"):
            kind = next(kind for kind in kinds if framework not in launchers.problems(kind))
            launcher = launchers.make(kind, framework, gpu)
            try:
                overhead, _ = _on_slot(launcher, "trivial.py", folder, 2 * runs)
                margin_seconds[framework], value = _on_slot(
                    launcher, "mean_margin.py", folder, runs
                )
            except click.ClickException as error:
                failures.append(f"{framework.label}: {error.message}")
                continue
            click.echo(
                f"{framework.label} on {gpu.name}, under {kind}: {overhead:.2f} s of overhead for "
                f"a model, and {margin_seconds[framework]:.2f} s for the mean margin over "
                f"{examples:,} images ({value:.6g})"
            )
        if ours := margin_seconds.get(Framework.TORCH):
            plain, value = _in_process(folder, device, runs)
            click.echo(
                f"A plain PyTorch loop: {plain:.2f} s ({value:.6g}). "
                f"The slot takes {ours - plain:+.2f} s a model, {ours / plain:.2f} times as long."
            )
    if failures:
        raise click.ClickException("\n".join(failures))


if __name__ == "__main__":
    main()
