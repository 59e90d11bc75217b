"""Models that a task's own code builds."""

import copy
import pickle
import sys

import numpy as np
import pytest

from tasks_data.base.errors import TaskError
from tasks_data.models.factory_config import FactoryConfig
from tasks_data.storage.decoded import decoded
from tasks_data.storage.layout import ModelFiles, open_tasks
from tasks_data.storage.shards import read_examples
from tasks_data.storage.writing import TorchModelContent
from tests.support.environments import require_torch
from tests.support.torch_tasks import write_torch_task

torch = require_torch()

from tasks_data.torch.dataset import load_dataset  # noqa: E402
from tasks_data.torch.model import load_model  # noqa: E402

TIED = """
import torch
from torch import nn

def build():
    model = nn.Sequential(nn.Linear(2, 2, False), nn.BatchNorm1d(2), nn.Linear(2, 2, False))
    model[2].weight = model[0].weight
    model[1].weight.requires_grad_(False)
    model.register_buffer("noise", torch.rand(2), persistent=False)
    return model
"""
STATE = {
    "0.weight": np.array([[1, 2], [3, 4]], np.float32).T,
    **{f"1.{key}": np.full(2, 4, np.float32) for key in ("weight", "bias")},
    **{f"1.running_{key}": np.full(2, 9, np.float16) for key in ("mean", "var")},
    "1.num_batches_tracked": np.array(7),
}


@pytest.fixture
def load(tmp_path):
    def load(source=TIED, state=STATE, initial=None, **other_files):
        code = {f"{name}.py": text.encode() for name, text in other_files.items()}
        code["models.py"] = source.encode()
        config = FactoryConfig(factory="models.py:build", input_shape=[2]).model_dump()
        TorchModelContent(config, state, initial, code).write(tmp_path)
        return load_model(ModelFiles.in_folder(tmp_path))

    return load


def test_a_model_takes_its_inputs_as_they_were_stored(tmp_path):
    with open_tasks(write_torch_task(tmp_path)) as (task,), decoded(task) as folder:
        model, dataset = load_model(task.models["model_3"]), load_dataset(folder)
        stored = np.stack([inputs for inputs, _ in read_examples(task.train_shards)])
    x, _ = next(dataset.batches(20))
    expected = stored.reshape(20, -1) @ model.head.weight.detach().numpy().T + 3
    assert np.array_equal(x, stored)
    assert np.allclose(model(x).detach(), expected, atol=1e-5)
    assert torch.equal(pickle.loads(pickle.dumps(model))(x), copy.deepcopy(model)(x))
    assert not list(tmp_path.rglob("__pycache__"))


def test_ties_buffers_gradients_and_the_initial_state(load):
    before = torch.get_rng_state()
    model = load(initial=STATE | {"0.weight": np.zeros((2, 2), np.float32)})
    assert torch.equal(before, torch.get_rng_state())
    assert model[2].weight is model[0].weight
    assert model[0].weight.tolist() == [[1, 3], [2, 4]]
    assert (model[1].running_var.tolist(), model[1].num_batches_tracked.item()) == ([9, 9], 7)
    assert not any(module.training for module in model.modules())
    assert all(parameter.requires_grad for parameter in model.parameters())
    assert list(model.initial_state) == list(model.state_dict())
    assert not model.initial_state["2.weight"].any()
    torch.rand(1)
    assert torch.equal(load().noise, model.noise)


def test_a_lazy_layer_takes_the_shape_of_its_weights(load):
    source = "from torch import nn\ndef build(): return nn.LazyLinear(2, bias=False)"
    model = load(source, {"weight": np.ones((2, 5), np.float32)})
    assert model(torch.ones(1, 5)).tolist() == [[5, 5]]
    assert not hasattr(model, "initial_state")


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({key: STATE[key] for key in list(STATE)[1:]}, "lacks 0.weight, 2.weight"),
        (STATE | {"module.x": np.ones(1)}, "has module.x, which the model does not have"),
        (STATE | {"1.bias": np.ones(1)}, r"has 1.bias in the shape \(1,\), not \(2,\)"),
        (STATE | {"2.weight": np.ones((2, 2), "f4")}, "different values for 0.weight, 2.weight"),
    ],
)
def test_weights_must_fit_exactly(load, state, message):
    with pytest.raises(TaskError, match=f"^weights.safetensors does not fit .*{message}"):
        load(state=state)


def test_files_of_the_same_name_stay_apart_even_when_imported_late(load):
    source = """
from torch import nn

class Net(nn.Module):
    def forward(self):
        import layers
        return layers.VALUE

build = Net
"""
    first, second = (load(source, {}, layers=f"VALUE = {value}") for value in (1, 2))
    assert (first(), second()) == (1, 2)
    assert not {"models", "layers"} & set(sys.modules)


@pytest.mark.parametrize(
    ("source", "message"),
    [("", "defines no function build"), ("build = dict", "returned dict, not a torch.nn.Module")],
)
def test_a_factory_must_give_a_module(load, source, message):
    with pytest.raises(TaskError, match=message):
        load(source)


def loaded_with_own_weights(load, expression):
    original = eval(expression, {"nn": torch.nn}).eval()
    state = {key: tensor.numpy() for key, tensor in original.state_dict().items()}
    return load(f"from torch import nn\ndef build(): return {expression}", state), original


def test_pytorchs_own_attention_has_second_derivatives(load):
    expression = "nn.TransformerEncoderLayer(4, 2, 4, activation='gelu', batch_first=True)"
    model, original = loaded_with_own_weights(load, expression)
    x = torch.randn(1, 2, 4)
    torch.testing.assert_close(model(x), original(x))
    model = pickle.loads(pickle.dumps(copy.deepcopy(model))).double()
    assert isinstance(model.self_attn, torch.nn.MultiheadAttention)
    assert torch.autograd.gradgradcheck(model, x.double().requires_grad_())


@pytest.mark.parametrize("kind", ["RNN", "GRU", "LSTM"])
def test_a_recurrent_layer_avoids_cudnn_which_has_no_gradient_in_eval_mode(load, kind):
    model, original = loaded_with_own_weights(load, f"nn.{kind}(2, 3)")
    x, with_cudnn = torch.randn(4, 1, 2), []

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            if func in (torch.rnn_tanh, torch.gru, torch.lstm):
                with_cudnn.append(torch.backends.cudnn.enabled)
            return func(*args, **(kwargs or {}))

    with Watch():
        torch.testing.assert_close(model(x), original(x))
        with torch.no_grad():
            model(x)
    assert with_cudnn == [False, True, True]
