"""Do an import's time and memory grow no faster than they must? Imports 100 models, then 1,000.

python benchmarks/import_scaling.py torch
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from tasks_data.importing import import_task

FEATURES, CLASSES, EXAMPLES = 64, 10, 500
WIDTHS = (64, 256)
FACTORY = f"""from torch import nn

def build(width):
    return nn.Sequential(nn.Linear({FEATURES}, width), nn.ReLU(), nn.Linear(width, {CLASSES}))
"""


def write_model(path: Path, width: int, rng: np.random.Generator) -> None:
    """Saves a perceptron with random weights."""
    shapes = [(width, FEATURES), (width,), (CLASSES, width), (CLASSES,)]
    arrays = [rng.normal(0, 0.1, shape).astype(np.float32) for shape in shapes]
    if path.suffix == ".safetensors":
        from safetensors.numpy import save_file

        names = ("0.weight", "0.bias", "2.weight", "2.bias")
        save_file(dict(zip(names, arrays, strict=True)), path)
    else:
        import tf_keras as keras

        layers = [keras.layers.Dense(width, "relu"), keras.layers.Dense(CLASSES)]
        model = keras.Sequential([keras.Input([FEATURES]), *layers])
        model.set_weights([array.T for array in arrays])
        model.save(path)


def measure_import(table: Path) -> None:
    """Prints the CPU seconds for each model after the first, and the process's peak memory."""
    rng, first_done = np.random.default_rng(0), {}
    train, test = (
        (rng.normal(size=(EXAMPLES, FEATURES)).astype("float32"), np.arange(EXAMPLES) % CLASSES)
        for _ in range(2)
    )
    factory = table.with_name("models.py")

    def note(done: int, total: int) -> None:
        if done == 1:  # The framework is loaded by now.
            first_done.update(seconds=time.process_time(), left=total - 1)

    import_task(
        table,
        table.with_name("tasks"),
        name=table.stem,
        train=train,
        test=test,
        factory=f"{factory}:build" if factory.exists() else None,
        on_model=note,
        report=lambda text: None,
    )
    each = (time.process_time() - first_done["seconds"]) / first_done["left"]
    click.echo(json.dumps([each, peak_megabytes()]))


def peak_megabytes() -> float:
    """Unlike ru_maxrss, VmHWM does not begin at the parent's size."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


@click.command(help=__doc__)
@click.argument("framework", type=click.Choice(["torch", "keras"]))
@click.option("--models", default=1000, show_default=True)
@click.option("--table", type=Path, hidden=True)
def main(framework: str, models: int, table: Path | None) -> None:
    if table:
        measure_import(table)
        return
    with TemporaryDirectory() as scratch:
        folder, rng, lines, found = Path(scratch), np.random.default_rng(0), [], []
        if framework == "torch":
            (folder / "models.py").write_text(FACTORY)
        for n in range(models):
            name, width = f"{n}.{'safetensors' if framework == 'torch' else 'h5'}", WIDTHS[n % 2]
            write_model(folder / name, width, rng)
            lines.append(f"{name},{width},{rng.random()},{rng.random()}")
        for count in (models // 10, models):
            table = folder / f"runs_{count}.csv"
            table.write_text("\n".join(["model,width,rate,dropout", *lines[:count]]))
            command = [sys.executable, __file__, framework, "--table", str(table)]
            seconds, megabytes = json.loads(subprocess.check_output(command))
            found.append((seconds, megabytes))
            click.echo(f"{count:,} models: {1000 * seconds:.1f} CPU ms each, {megabytes:.0f} MB")
    time_ratio, memory_ratio = np.divide(found[1], found[0])
    click.echo(f"Ratios: {time_ratio:.2f} in time for each model, {memory_ratio:.3f} in memory")


if __name__ == "__main__":
    main()
