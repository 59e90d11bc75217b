"""Tasks large enough for statistics, and measures of a chosen quality on them."""

import numpy as np
import pytest
from sqlalchemy import update

from competition import queue
from competition.queue.scoring import score_evaluation
from competition.statistics.evaluations import reference_of
from competition.tables import EvaluationState, ModelRun, RunState, Submission
from ingestion_program.contract.verdicts import Verdict
from tasks_data.storage.layout import open_tasks
from tests.support.site import Site
from tests.support.tasks import write_task


@pytest.fixture(scope="session")
def wide_task_files(tmp_path_factory):
    """task_a and task_b, of 32 models each."""
    root = tmp_path_factory.mktemp("wide tasks")
    for seed, name in enumerate(("task_a", "task_b")):
        write_task(root, name, axes=(2, 2, 2, 2, 2), seed=seed, examples=4)
    with open_tasks(root) as tasks:
        yield {task.name: task for task in tasks}


@pytest.fixture
def wide_site(platform, wide_task_files):
    return Site(platform, wide_task_files)


def add_entry(site, user, noise, seed=0, **upload):
    """Uploads and scores a measure that is the gap plus `noise` standard deviations of the gaps."""
    submission_id = site.upload(user, **upload)
    finish_run(site, submission_id, noise, seed)
    return submission_id


def finish_run(site, submission_id, noise, seed=0):
    """Stores all values at once, which is far quicker than claiming each model."""
    rng = np.random.default_rng(seed)
    with site.platform.writing() as session:
        evaluation = session.get(Submission, submission_id).evaluations[-1]
        for task_run in evaluation.task_runs:
            reference = reference_of(site.platform.store, task_run.task_version)
            gaps = np.array(reference.gaps)
            values = gaps + noise * gaps.std() * rng.normal(size=len(gaps))
            by_model = dict(zip(reference.models, values.tolist(), strict=True))
            done = {"state": RunState.DONE, "verdict": Verdict.OK}
            rows = [
                {"id": run.id, "value": by_model[run.model], "seconds": rng.gamma(9), **done}
                for run in task_run.model_runs
            ]
            session.execute(update(ModelRun), rows)
        evaluation.state = EvaluationState.SCORING
    score_evaluation(site.platform, evaluation.id)


def sweep_all(site):
    """Sweeps until the statistics are up to date. A busy machine may need several sweeps."""
    for _ in range(3):
        queue.sweep(site.platform)
