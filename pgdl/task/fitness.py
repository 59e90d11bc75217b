"""Prints whether a task can tell a good measure from a poor one."""

from pgdl.terminal import print_table, warn
from scoring_program.fitness import Fitness


def print_fitness(fitness: Fitness) -> None:
    rows = {
        "Models": str(fitness.models),
        "Gaps": f"{fitness.gap_min:.1f} to {fitness.gap_max:.1f} points",
        "Their standard deviation": f"{fitness.gap_spread:.2f} points",
        "Pairs with the same gap": f"{fitness.tied_share:.1%}",
    }
    if fitness.test_noise is not None:
        rows["Noise of the test set"] = (
            f"{fitness.test_noise:.2f} points, from {fitness.test_examples:,} examples"
        )
    if fitness.ceiling is not None:
        rows["Best score within that noise"] = f"{fitness.ceiling:.0f}"
    if fitness.chance_95 is not None:
        rows["Chance level"] = f"{fitness.chance_95:.1f}, with a mean of {fitness.chance_mean:.1f}"
    print_table(("Fitness", ""), rows.items(), words=2)
    for warning in fitness.warnings:
        warn(warning)


def warn_of_no_secret(task: str) -> None:
    warn(
        f"{task} is built with secret: false, so anyone with its recipe and data can rebuild its "
        "answers. For a hidden task, build it into a new folder without that setting."
    )
