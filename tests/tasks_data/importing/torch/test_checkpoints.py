"""Checkpoints as people save them give the model's weights, and run nothing."""

import argparse
import collections
import functools
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file, save_model
from torch import nn

from tasks_data.base.errors import InputError
from tasks_data.importing.measuring import DivergedError
from tasks_data.importing.torch.checkpoints import read_checkpoint
from tasks_data.importing.torch.states import load_checkpoint


class AttributeDict(dict):
    """As Lightning stores hyper_parameters."""


class Command:
    def __init__(self, line):
        self.line = line

    def __reduce__(self):
        return os.system, (self.line,)


def network(seed=0, width=4):
    torch.manual_seed(seed)
    model = nn.Sequential(nn.Sequential(nn.Linear(3, width)), nn.BatchNorm1d(width))
    model(torch.randn(5, 3))
    return model


def prefixed(prefix, state):
    return {prefix + key: tensor for key, tensor in state.items()}


def saved(tmp_path, content, **options):
    torch.save(content, tmp_path / "model.pt", **options)
    return tmp_path / "model.pt"


def assert_loads(source, expected):
    weights, _ = load_checkpoint(network(seed=9), read_checkpoint(source))
    assert weights.keys() == expected.keys()
    assert weights.pop("1.num_batches_tracked") == 0  # It would reveal the batch size.
    for key, array in weights.items():
        np.testing.assert_array_equal(array, expected[key].float().numpy())


def lightning(state):
    optimizer = {"state": {0: {"exp_avg": torch.ones(4, 3)}}, "param_groups": [{"params": [0]}]}
    return {
        "state_dict": prefixed("net.", state),
        "optimizer_states": [optimizer],
        "optimizer": optimizer,
        "best": np.float64(0.9),
        "history": collections.deque([np.arange(3)]),
        "counts": collections.defaultdict(list, a={1, 2}),
        "callbacks": {"best_model_score": torch.tensor(0.5), "dirpath": Path("/runs")},
        "hyper_parameters": AttributeDict(
            args=argparse.Namespace(lr=0.1),
            optimizer=functools.partial(torch.optim.SGD, lr=0.1),
            criterion=nn.CrossEntropyLoss(),
        ),
    }


WRAPPINGS = {
    "plain": lambda state: state,
    "state_dict": lambda state: {"state_dict": state, "epoch": 3},
    "nested": lambda state: {"run": {"model_state_dict": prefixed("module.", state)}},
    "compiled and parallel": lambda state: {"model": prefixed("_orig_mod.module.", state)},
    "a compiled part": lambda state: {
        key.replace("0.0.", "0._orig_mod.0."): tensor for key, tensor in state.items()
    },
    "the same twice": lambda state: {"model": state, "best": dict(state)},
    "parameters": lambda state: {k: nn.Parameter(t, False) for k, t in state.items()},
    "views": lambda state: {k: torch.stack([t, t], -1)[..., 1] for k, t in state.items()},
    "lightning": lightning,
}
FORMATS = [{}, {"_use_new_zipfile_serialization": False}, {"pickle_protocol": 5}]


@pytest.mark.parametrize("options", FORMATS, ids=["zip", "legacy", "protocol 5"])
@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_weights_are_found_however_they_are_wrapped(tmp_path, wrapping, options):
    state = network().state_dict()
    assert_loads(saved(tmp_path, WRAPPINGS[wrapping](state), **options), state)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_other_precisions_become_float32(tmp_path, dtype):
    state = network().to(dtype).state_dict()
    save_file(state, tmp_path / "model.safetensors")
    assert_loads(tmp_path / "model.safetensors", state)
    assert_loads(saved(tmp_path, state), state)


def test_tensors_saved_from_a_gpu_are_read(tmp_path):
    state = network().state_dict()
    with (
        zipfile.ZipFile(saved(tmp_path, state)) as source,
        zipfile.ZipFile(tmp_path / "gpu.pth", "w") as target,
    ):
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"\3\0\0\0cpu", b"\6\0\0\0cuda:7"))
    assert b"cuda:7" in (tmp_path / "gpu.pth").read_bytes()
    assert_loads(tmp_path / "gpu.pth", state)


def test_shards_are_joined_and_stay_in_their_folder(tmp_path):
    state = network().state_dict()
    shards = {key: f"part-{index % 2}.bin" for index, key in enumerate(state)}
    for shard in set(shards.values()):
        torch.save({k: t for k, t in state.items() if shards[k] == shard}, tmp_path / shard)
    index = tmp_path / "pytorch_model.bin.index.json"
    index.write_text(json.dumps({"weight_map": shards}))
    assert_loads(tmp_path, state)
    index.write_text(json.dumps({"weight_map": {"a": "../other.bin"}}))
    with pytest.raises(InputError, match="outside its folder"):
        read_checkpoint(tmp_path)


def test_tied_weights_need_one_key_and_are_stored_once(tmp_path):
    def tied():
        model = nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 5, bias=False))
        model[1].weight = model[0].weight
        return model

    original = tied()
    save_model(original, str(tmp_path / "model.safetensors"))
    for source in (tmp_path / "model.safetensors", saved(tmp_path, original.state_dict())):
        weights, _ = load_checkpoint(tied(), read_checkpoint(source))
        assert list(weights) == ["0.weight"]
        np.testing.assert_array_equal(weights["0.weight"], original[1].weight.detach())


@pytest.mark.parametrize("options", FORMATS)
def test_a_checkpoint_runs_no_code(tmp_path, options):
    state, command = network().state_dict(), Command(f"touch {tmp_path}/ran")
    assert_loads(saved(tmp_path, {"model": state, "note": command}, **options), state)
    (tmp_path / "raw.pt").write_bytes(pickle.dumps(command))
    with pytest.raises(InputError, match=r"torch\.save did not write it"):
        read_checkpoint(tmp_path / "raw.pt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("average", [network(1).state_dict(), dict(network(1).named_parameters())])
def test_a_model_and_its_average_are_ambiguous(tmp_path, average):
    both = {"model": network().state_dict(), "ema": prefixed("module.", average)}
    with pytest.raises(InputError, match=r"several sets of weights .* 'model', 'ema.module'"):
        load_checkpoint(network(), read_checkpoint(saved(tmp_path, both)))


def test_tensors_beside_the_model_in_its_state_dict_are_listed():
    state = prefixed("net.", network().state_dict()) | {"mean": torch.zeros(3)}
    _, unused = load_checkpoint(network(), read_checkpoint({"state_dict": state}))
    assert unused == ["state_dict.mean"]
    training = {"criterion.weight": torch.ones(3), "best_acc1": torch.tensor(0.9)}
    assert load_checkpoint(network(), read_checkpoint(state | training)).unused == ["mean"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: network(width=6).state_dict(), r"0.0.weight in the shape \(6, 3\), not \(4"),
        (lambda state: state | {"2.weight": torch.zeros(1)}, "has 2.weight, which the model does"),
        (lambda state: {k: t for k, t in state.items() if k != "1.bias"}, "it lacks 1.bias"),
        (lambda state: {"fc.weight": torch.zeros(1)}, r"lacks 0.0.weight.* has model.fc.weight"),
    ],
)
def test_weights_that_do_not_fit_are_named(change, message):
    with pytest.raises(InputError, match=message):
        load_checkpoint(network(), read_checkpoint({"model": change(network().state_dict())}))


def test_weights_that_are_not_finite_mean_a_diverged_run():
    state = network().state_dict() | {"1.bias": torch.full([4], torch.nan)}
    with pytest.raises(DivergedError, match=r"1\.bias is not finite"):
        load_checkpoint(network(), state)


@pytest.mark.parametrize("options", FORMATS)
@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: {"model": m, "loss": torch.tensor(1.0)}])
def test_a_whole_model_is_refused_with_the_line_that_saves_it(tmp_path, wrap, options):
    with pytest.raises(InputError, match=r"whole pickled model.*torch.save\(model.state_dict\(\)"):
        read_checkpoint(saved(tmp_path, wrap(network()), **options))


def test_torchscript_is_refused_with_the_reason(tmp_path):
    """Today's PyTorch cannot write one, so this adds the member by which `torch.load` knows it."""
    with zipfile.ZipFile(saved(tmp_path, network().state_dict()), "a") as archive:
        archive.writestr("model/constants.pkl", pickle.dumps(()))
    with pytest.raises(InputError, match="TorchScript, on which hooks do not fire"):
        read_checkpoint(tmp_path / "model.pt")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_an_exported_program_is_refused_under_any_name(tmp_path):
    program = torch.export.export(network().eval(), (torch.zeros(2, 3),))
    for name in ("model.pt2", "model.pt"):
        torch.export.save(program, tmp_path / name)
        with pytest.raises(InputError, match=r"a \.pt2 program, on which hooks do not fire"):
            read_checkpoint(tmp_path / name)


def test_damaged_files_are_named_as_such(tmp_path):
    whole = saved(tmp_path, network().state_dict()).read_bytes()
    cases = {
        "cut.pt": (whole[:-50], "damaged"),
        "empty.ckpt": (b"", "damaged"),
        "cut.safetensors": (b"\xff" + bytes(7) + b"{", "not a whole safetensors file"),
        "pointer.pt": (b"version https://git-lfs.example/spec/v1\n", "git lfs pull"),
    }
    for name, (content, message) in cases.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=message):
            read_checkpoint(tmp_path / name)
