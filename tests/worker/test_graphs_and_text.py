"""A ResNet task and a text task, from the organizer's upload to the leaderboard."""

import json
from dataclasses import replace

import numpy as np
import pytest

from competition.access.roles import OPERATOR
from competition.tables import ChangeState
from competition.tasks import changes
from scoring_program.scores import score_submission
from starting_kit.stand_ins import STAND_INS
from tasks_data.reference import read_references
from tasks_data.storage.decoded import INPUTS_FILE, LABELS_FILE, map_decoded
from tasks_data.storage.writing import task_folders, write_examples, write_text
from tests.support.commands import eventually, running
from tests.support.sandboxes import launcher_for
from tests.support.tasks import grid_reference, zip_folder

pytestmark = [pytest.mark.slow, pytest.mark.long]

MEASURE = b"""
import tensorflow as tf

def complexity(model, dataset):
    inputs, labels = next(iter(dataset.batch(2)))
    is_graph = any(isinstance(layer, tf.keras.layers.Add) for layer in model.layers)
    assert inputs.dtype == (tf.float32 if is_graph else tf.int32)
    with tf.GradientTape() as tape:
        logits = model(inputs, tape=tape)
    assert tape.gradient(logits, model.layers[1]._last_seen_input) is not None
    return model.initial_weights[0].shape[-1]
"""


def write_untrained_task(root, stand_in, gaps):
    """The width of model_N is N + 1."""
    folder, answers = task_folders(root, stand_in.name)
    for number in range(8):
        place = folder / f"model_{number}"
        place.mkdir(parents=True)
        replace(stand_in, examples=4, width=number + 1).write(place)
        write_examples(folder, "train", *map_decoded(place))
        for name in (INPUTS_FILE, LABELS_FILE):
            (place / name).unlink()
    write_text(answers / "model_configs.json", json.dumps(grid_reference((2, 2, 2), gaps)))


def test_they_are_checked_run_and_ranked_like_any_other(site, tmp_path):
    launcher_for("bubblewrap")
    rng = np.random.default_rng(0)
    for stand_in in STAND_INS:
        if stand_in.name in ("resnet", "text"):
            write_untrained_task(tmp_path / "tasks", stand_in, rng.random(8))
    site.organize(tasks=())
    archive = zip_folder(tmp_path / "tasks").read_bytes()
    change = site.act(changes.propose_archive, "phase-1", "tasks.zip", [archive])

    def is_applied():
        found = site.read(changes.find_change, OPERATOR, "pgdl", change)
        assert not found.problems
        return found.state is ChangeState.APPLIED

    variables = {"PGDL_DATA_DIR": site.platform.settings.data_dir, "PGDL_SANDBOX": "bubblewrap"}
    with running("worker", "--slots", 1, **variables):
        eventually(is_applied, 300)
        user = site.member("A")
        submission = site.upload(user, content=MEASURE)
        assert eventually(lambda: site.report(user, submission).verdict, 300) == "ok"

    references = read_references(tmp_path / "tasks")
    values = {f"model_{number}": number + 1 for number in range(8)}
    expected = score_submission(references, dict.fromkeys(references, values))
    (entry,) = site.leaderboard().entries
    assert entry.score == round(expected.average, 2) > 0
