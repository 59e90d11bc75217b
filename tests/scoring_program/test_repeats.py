"""Errors and chance levels where seeds repeat a setting, and tasks that are no full grid."""

import json
from dataclasses import replace

import numpy as np

from scoring_program.chance import Chance, shuffled_scores, simulated_task
from scoring_program.fitness import task_fitness
from scoring_program.jackknife import influence
from scoring_program.metric import conditional_mutual_information
from scoring_program.task_problems import metric_problems
from tasks_data.reference import parse_reference
from tests.support.tasks import grid_reference

SEEDS = 4


def with_seeds(rng):
    task = simulated_task((2, 2, 2, 2, SEEDS), rng, noise=0)
    axes = dict(list(task.axes.items())[:-1])
    gaps = np.repeat(task.gaps[::SEEDS], SEEDS)
    return replace(task, gaps=tuple(gaps), axes=axes, settings=tuple(np.arange(64) // SEEDS))


def noise(rng):
    """Nearly the same for the seeds of a setting."""
    return np.repeat(rng.normal(size=16), SEEDS) + rng.normal(0, 0.2, 64)


def test_a_useless_measure_that_agrees_across_seeds_rarely_beats_chance():
    rng = np.random.default_rng(0)
    task = with_seeds(rng)
    task = replace(task, gaps=tuple(task.gaps + noise(rng)))
    level = Chance.of(shuffled_scores(task)).chance_95
    scores = [100 * conditional_mutual_information(task, noise(rng)) for _ in range(200)]
    assert 0.01 <= np.mean(np.array(scores) > level) <= 0.1


def test_the_error_does_not_count_seeds_as_independent():
    rng = np.random.default_rng(0)
    fixed, scores, errors = with_seeds(rng), [], []
    for _ in range(60):
        task = replace(fixed, gaps=tuple(fixed.gaps + noise(rng) / 2))
        values = task.gaps + noise(rng) / 2
        scores.append(100 * conditional_mutual_information(task, values))
        errors.append(np.linalg.norm(influence(task, values)))
    assert np.mean(np.abs(scores - np.mean(scores)) <= 1.96 * np.array(errors)) >= 0.9
    assert 1 < np.mean(errors) / np.std(scores) < 2


def test_a_missing_cell_is_scored_and_a_thin_design_is_not():
    def subset(kept):
        entries = grid_reference((2, 2, 2), np.random.default_rng(0).uniform(0, 0.5, 8))
        return parse_reference(json.dumps({n: entries[n] for n in kept}).encode(), "")

    assert metric_problems(subset("01234567")) == metric_problems(subset("0123456")) == []
    (problem,) = metric_problems(subset("03567"))
    assert "too thin to score" in problem
    assert any("too thin to score" in text for text in task_fitness(subset("03567")).warnings)
