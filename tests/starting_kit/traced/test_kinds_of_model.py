"""Each measure runs on a kind of model, or refuses it, as the table in docs/measures.md says."""

import math
import re
from dataclasses import replace
from pathlib import Path

import pytest

from starting_kit.blocks.layers import layer_output
from starting_kit.catalog import measure_names
from starting_kit.stand_ins import STAND_INS
from starting_kit.torch_stand_ins import TORCH_STAND_INS
from tasks_data.torch.dataset import load_dataset
from tasks_data.torch.factories import built_in_factory
from tasks_data.torch.model import load_model
from tests.starting_kit.traced.modules import (
    CLASSES,
    Recurrent,
    Residual,
    as_in_a_task,
    dataset_of,
    images,
    run,
    texts,
    torch,
)
from tests.support.environments import require_torch_geometric

SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "num_labels": CLASSES}


def documented(kind):
    """Whether the table says that each measure runs on this kind of model."""
    page = (Path(__file__).parents[3] / "docs/measures.md").read_text()
    table = re.search(r"^\| Measures \|.*?\n\n", page, re.M | re.S)[0].strip()
    titles, _, *rows = ([cell.strip() for cell in line.split("|")] for line in table.splitlines())
    cells = {name: row[titles.index(kind)] for row in rows for name in re.findall(r"\w+", row[1])}
    return {name: {"Yes": True, "No": False}[cell] for name, cell in cells.items()}


def assert_as_documented(kind, model, dataset):
    values = {name: run(name, model, dataset) for name in measure_names()}
    assert {name: value is not None for name, value in values.items()} == documented(kind)
    assert all(math.isfinite(value) for value in values.values() if value is not None), values


def stand_in(name, folder):
    if name == "graph":
        require_torch_geometric()
    found = next(each for each in STAND_INS + TORCH_STAND_INS if each.name == name)
    return load_model(replace(found, examples=40).write(folder)), load_dataset(folder)


def image_transformer(folder):
    model = built_in_factory("transformer")(
        CLASSES, 8, 1, 2, 8, image_shape=[3, 6, 6], patch_size=3
    )
    return model, dataset_of(images(3, 6, 6), folder)


KINDS = {
    "Image CNN": lambda folder: (Residual(), dataset_of(images(3, 6, 5), folder)),
    "Text CNN": lambda folder: stand_in("text", folder),
    "Image transformer": image_transformer,
    "Text transformer": lambda folder: stand_in("transformer", folder),
    "Text LSTM": lambda folder: (Recurrent(), dataset_of(texts(8), folder)),
    "Graph network": lambda folder: stand_in("graph", folder),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_table_holds_and_a_refusal_reads_no_example(kind, tmp_path):
    torch.manual_seed(0)
    model, dataset = as_in_a_task(*KINDS[kind](tmp_path))
    assert_as_documented(kind, model, dataset)
    for name in (name for name, runs in documented(kind).items() if not runs):
        assert run(name, model, []) is None  # Sampling from it would raise another error.


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "architecture", "options", "first_layer"),
    [
        ("Image CNN", "resnet10t", {"channels": [4, 4, 4, 4], "stem_width": 8}, (8, 8, 6)),
        (
            "Image transformer",
            "test_vit",
            {"img_size": 16, "patch_size": 8, "depth": 1},
            (2, 2, 64),
        ),
    ],
)
def test_it_holds_for_timm(kind, architecture, options, first_layer, tmp_path):
    pytest.importorskip("timm")
    torch.manual_seed(0)
    model = built_in_factory("timm")(architecture, num_classes=CLASSES, **options)
    assert_as_documented(kind, *as_in_a_task(model, dataset_of(images(3, 16, 16) - 0.5, tmp_path)))
    assert layer_output(model).shape[1:] == first_layer


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "config"),
    [
        ("Bert", SIZES | {"intermediate_size": 8}),
        ("GPT2", {"n_embd": 8, "n_layer": 1, "n_head": 2, "num_labels": CLASSES}),
    ],
)
def test_it_holds_for_transformers_whose_padding_changes_nothing(family, config, tmp_path):
    pytest.importorskip("transformers")
    torch.manual_seed(0)
    settings = config | {"vocab_size": 20, "pad_token_id": 0}
    model = built_in_factory("transformers")(f"{family}ForSequenceClassification", settings)
    margins = []
    for length in (8, 11):
        task = as_in_a_task(model, dataset_of(texts(length), tmp_path / str(length)))
        margins.append([run(name, *task) for name in ("mixup_margin", "jacobian_norm")])
    assert margins[0] == pytest.approx(margins[1], rel=1e-3)
    assert_as_documented("Text transformer", *task)
