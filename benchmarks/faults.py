"""The long form of the fault test: more workers, more kinds of fault, and each several times.

python -m benchmarks.faults [--seed 1] [--rounds 2]

Needs PostgreSQL, Redis, bubblewrap, and root for the small disks. It fails if an invariant breaks.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import click

from tests.faults.injection import FAULTS, MORE_FAULTS, inject_faults


@click.command()
@click.option("--seed", default=1, show_default=True)
@click.option("--rounds", default=2, show_default=True)
@click.option("--workers", default=3, show_default=True)
@click.option("--slots", default=2, show_default=True, help="For each worker.")
def main(seed: int, rounds: int, workers: int, slots: int) -> None:
    with TemporaryDirectory() as folder:
        report = inject_faults(Path(folder), seed, FAULTS + MORE_FAULTS, rounds, workers, slots)
    print(f"\n{report.submissions} submissions and {report.models} models: all exact")
    print(
        f"{report.repeated_models} models started again, for {report.affected_slots} affected slots"
    )
    for fault, seconds in sorted(report.resumed_after_seconds.items()):
        print(f"{fault}: resumed after at most {max(seconds):.1f} s")


if __name__ == "__main__":
    main()
