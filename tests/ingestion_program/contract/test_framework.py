"""Which framework a submission runs on."""

import pytest

from ingestion_program.contract.entry_point import SubmissionError
from ingestion_program.contract.framework import choose_framework
from ingestion_program.contract.imports import MAX_PARSED_BYTES
from ingestion_program.contract.submission import SubmissionFiles
from tasks_data.runtime.frameworks import Framework

TENSORFLOW, TORCH = Framework


def framework_of(source, **others):
    files = {f"{name.replace('__', '/', 1)}.py": text.encode() for name, text in others.items()}
    return SubmissionFiles({"complexity.py": source.encode(), **files}).framework


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import numpy", None),
        ("from starting_kit.measures.vpm import complexity", None),
        ("import torch", TORCH),
        ("import os, torch.nn.functional as F", TORCH),
        ("def complexity(model, dataset):\n    from torch import func", TORCH),
        ("import tensorflow as tf", TENSORFLOW),
        ("import torch, keras", TENSORFLOW),
        ("import torch\nfrom tf_keras import layers", TENSORFLOW),
        ("import torch\n# import tensorflow\n'''\nimport keras\n'''", TORCH),
        ("import torchlight\nfrom . import torch\nfrom mine import keras", None),
        ("FRAMEWORK = 'torch'", TORCH),
        ("FRAMEWORK: str = 'torch'\nimport tensorflow", TORCH),
        ("FRAMEWORK = 'torch'\nFRAMEWORK = 'tensorflow'\nimport torch", TENSORFLOW),
        ("\ufeffFRAMEWORK = 'torch'\r\n", TORCH),
        ("def f():\n    FRAMEWORK = 'torch'", None),
        ("import keras\nFRAMEWORK = keras", TENSORFLOW),
    ],
)
def test_it_is_read_from_the_declaration_or_the_imports(source, expected):
    assert framework_of(source) is expected


@pytest.mark.parametrize("value", ["'pytorch'", "'Torch'", "torch", "'tor' + 'ch'", "['torch']"])
def test_a_miswritten_declaration_is_refused_with_its_line(value):
    with pytest.raises(SubmissionError, match=r'line 2\. Write FRAMEWORK = "torch"'):
        framework_of(f"import torch\nFRAMEWORK = {value}")


def test_only_the_modules_that_it_imports_count():
    assert framework_of("from a import *", a="import b", b="import a, torch") is TORCH
    assert framework_of("import torch", old="import tensorflow") is TORCH
    assert framework_of("import numpy", sketch="import torch") is None
    assert framework_of("import torch, old", old="import tensorflow") is TENSORFLOW
    assert framework_of("import broken, torch", broken="import keras (") is TORCH


@pytest.mark.parametrize(
    "line", ["from torch.utils.data import Subset", "from sklearn import utils"]
)
def test_a_file_that_only_shares_a_name_with_part_of_an_import_does_not_count(line):
    assert framework_of(f"import torch\n{line}", old__utils="import tensorflow") is TORCH


def test_a_copy_of_the_kit_does_not_count():
    kit = {"starting_kit__blocks": "import tensorflow, torch"}
    assert framework_of("from starting_kit import blocks", **kit) is None
    assert framework_of("import starting_kit.blocks, torch", **kit) is TORCH


@pytest.mark.parametrize("line", ["import lib.net", "from lib import net", "import net"])
def test_a_module_in_a_folder_counts(line):
    assert framework_of(line, lib__net="import torch") is TORCH


def test_a_package_counts_with_its_relative_imports():
    files = {"lib____init__": "from .net import f", "lib__net": "import torch"}
    assert framework_of("import lib", **files) is TORCH


def test_no_more_than_the_limit_is_parsed():
    table = "import keras\n#" + "x" * MAX_PARSED_BYTES
    assert framework_of("import table, net", table=table, net="import torch") is TORCH


@pytest.mark.parametrize(
    ("stated", "requested", "available", "expected"),
    [
        (None, None, [TORCH, TENSORFLOW], TENSORFLOW),
        (None, None, [TORCH], TORCH),
        (None, None, [], TENSORFLOW),
        (None, TORCH, [TENSORFLOW], TORCH),
        (TENSORFLOW, None, [TORCH], TENSORFLOW),
        (TORCH, TORCH, [], TORCH),
    ],
)
def test_the_choice(stated, requested, available, expected):
    assert choose_framework(stated, requested, available) is expected


def test_a_request_cannot_overrule_the_submission():
    with pytest.raises(SubmissionError, match="for PyTorch, so it cannot run on TensorFlow"):
        choose_framework(TORCH, TENSORFLOW, list(Framework))
