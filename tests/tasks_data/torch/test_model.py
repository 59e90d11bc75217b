"""A loaded model is an ordinary PyTorch module, on which PyTorch's own tools work."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings

from tasks_data.base.errors import TaskError
from tasks_data.models.keras_names import ALLOWED_LAYERS
from tasks_data.models.layer_specs.kinds import full_name
from tasks_data.models.model_config import Architecture
from tasks_data.models.torch_support import torch_obstacles
from tests.support.environments import require_torch
from tests.tasks_data.torch.configs import (
    FAMILY_CONFIGS,
    VOCABULARY,
    config,
    layer,
    weights_of,
    write_model,
)
from tests.tasks_data.torch.strategies import single_layers

torch = require_torch()

from torch import nn  # noqa: E402

from tasks_data.torch.layouts import from_keras  # noqa: E402
from tasks_data.torch.model import build_model, load_model  # noqa: E402

assert_close = torch.testing.assert_close

MASKED = config(
    [9],
    layer("Embedding", input_dim=VOCABULARY, output_dim=3, mask_zero=True),
    layer("GlobalAveragePooling1D"),
    layer("Dense", units=3),
    dtype="int32",
)
CONFIGS = {name: FAMILY_CONFIGS[name] for name in ("vgg", "resnet", "text")} | {"masked": MASKED}
DENSE = config([4], layer("Dense", units=3), layer("Dense", units=2))


@pytest.fixture(params=CONFIGS)
def model(request, tmp_path):
    described = CONFIGS[request.param]
    return load_model(write_model(tmp_path, described, initial=weights_of(described, seed=1)))


@pytest.fixture
def load(tmp_path):
    return lambda described, **files: load_model(write_model(tmp_path, described, **files))


def batch_for(model):
    generator, shape = torch.Generator().manual_seed(0), (4, *model.input_shape)
    if model.specs[0].takes_integers:
        ids = torch.randint(VOCABULARY, shape, generator=generator)
        ids[..., 0] = 1
        return from_keras(ids, model.layouts[0])
    return from_keras(torch.randn(shape, generator=generator), model.layouts[0])


def test_it_is_in_eval_mode_with_parameters_that_need_gradients(model):
    assert not any(module.training for module in model.modules())
    assert all(p.requires_grad and p.is_leaf and p.is_contiguous() for p in model.parameters())
    trained = [weight for weight in model.keras_weights if weight.trainable]
    assert [weight.name for weight in trained] == [name for name, _ in model.named_parameters()]
    assert len(nn.utils.parameters_to_vector(model.parameters())) == sum(
        np.prod(weight.shape) for weight in trained
    )


def test_a_layer_that_keras_does_not_train_needs_gradients_too(load):
    model = load(config([4], layer("Dense", units=2, trainable=False)))
    assert [p.requires_grad for p in model.parameters()] == [True, True]
    assert [weight.trainable for weight in model.keras_weights] == [False, False]


def test_a_chain_is_a_sequential_of_pytorchs_own_modules(load):
    model = load(FAMILY_CONFIGS["vgg"])
    assert isinstance(model, nn.Sequential)
    assert list(model) == model.layers
    assert [type(m) for m in model[:4]] == [nn.Conv2d, nn.BatchNorm2d, nn.ReLU, nn.MaxPool2d]
    assert [type(m) for m in model[-2:]] == [nn.Dropout, nn.Linear]
    assert model[-1] is model.layers[-1]
    x = batch_for(model)
    assert_close(model[3:](model[:3](x)), model(x))


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("family", ["vgg", "nin", "resnet"])
def test_images_stay_channels_last_in_memory(load, family, channels):
    model = load(FAMILY_CONFIGS[family] | {"input_shape": [16, 16, channels]})
    outputs = [model.run({0: batch_for(model)}, n) for n in range(len(model.shapes))]
    images = [output for output in outputs if output.ndim == 4]
    assert len(images) > 5
    assert all(image.is_contiguous(memory_format=torch.channels_last) for image in images)


def test_the_initial_state_loads_and_is_absent_where_the_task_has_none(model, tmp_path):
    described = next(c for c in CONFIGS.values() if len(c["model_config"]) == len(model.layers))
    untrained = copy.deepcopy(model)
    untrained.load_state_dict(model.initial_state)
    np.testing.assert_equal(untrained.get_weights(), weights_of(described, seed=1))
    np.testing.assert_equal(model.get_weights(), weights_of(described))
    assert not hasattr(load_model(write_model(tmp_path / "other", described)), "initial_state")


def test_weights_are_set_and_got_in_the_layout_of_keras(model):
    before, x = model.get_weights(), batch_for(model)
    logits = model(x)
    changed = [array + np.arange(array.size).reshape(array.shape) / array.size for array in before]
    model.set_weights(changed)
    np.testing.assert_equal(model.get_weights(), [array.astype(np.float32) for array in changed])
    assert not torch.allclose(model(x), logits)
    model.set_weights(before)
    assert torch.equal(model(x), logits)
    with pytest.raises(ValueError, match="have the shapes"):
        model.set_weights(before[1:])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_is_independent(model, duplicate):
    other, x = duplicate(model), batch_for(model)
    assert torch.equal(other(x), model(x))
    other.set_weights([array * 2 for array in other.get_weights()])
    assert not torch.allclose(other(x), model(x))


def test_hooks_see_every_module_with_weights_in_both_directions(model):
    forward, backward = [], []
    first, *weighted = [module for module in model.modules() if hasattr(module, "weight")]
    for module in weighted:
        module.register_forward_hook(lambda module, *_: forward.append(module))
        module.register_full_backward_hook(lambda module, *_: backward.append(module))
    model(batch_for(model)).sum().backward()
    assert weighted and forward == weighted
    assert set(backward) == set(weighted)
    assert first.weight.grad.any()


def test_training_lowers_the_loss(model):
    torch.manual_seed(0)
    x, labels = batch_for(model), torch.tensor([0, 1, 2, 0])
    optimizer, losses = torch.optim.Adam(model.train().parameters(), 0.05), []
    for _ in range(30):
        optimizer.zero_grad()
        losses.append(nn.functional.cross_entropy(model(x), labels))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < 0.7 * losses[0]


def assert_tools_work(model):
    """Per-example gradients, a Jacobian, a Hessian-vector product and a traced copy."""
    x, parameters = batch_for(model), dict(model.named_parameters())
    assert_close(torch.fx.symbolic_trace(model)(x), model(x))
    assert_close(pickle.loads(pickle.dumps(model))(x), model(x))
    if x.is_floating_point():
        expected = torch.autograd.functional.jacobian(lambda x: model(x).sum(0).ravel()[:3], x)
        assert_close(torch.func.jacrev(lambda x: model(x).sum(0).ravel()[:3])(x), expected)
    if not parameters:
        return

    def loss(parameters, example):
        return torch.func.functional_call(model, parameters, example[None]).sin().sum()

    each = torch.func.vmap(torch.func.grad(loss), (None, 0))(parameters, x)
    tensors = list(parameters.values())
    gradients = torch.autograd.grad(loss(parameters, x[1]), tensors, create_graph=True)
    close = {"atol": 1e-3, "rtol": 1e-3}
    assert_close([gradient[1] for gradient in each.values()], list(gradients), **close)
    product = torch.autograd.grad(sum(g.sum() for g in gradients), tensors)
    expected = torch.func.grad(
        lambda p: sum(g.sum() for g in torch.func.grad(loss)(p, x[1]).values())
    )(parameters)
    assert_close(list(product), list(expected.values()), **close)


SLOW_PATH = pytest.mark.filterwarnings("ignore:There is a performance drop")


@SLOW_PATH
def test_torch_func_double_backward_and_tracing_work(model):
    assert_tools_work(model)


@pytest.mark.parametrize("absent", ["scale", "center"])
@pytest.mark.parametrize("kind", ["Batch", "Layer", "Group"])
def test_second_derivatives_are_right_without_a_scale_or_a_center(load, kind, absent):
    options = {absent: False} | ({"groups": 2} if kind == "Group" else {})
    model = load(config([2, 2, 4], layer(f"{kind}Normalization", **options))).double()
    ((name, parameter),) = model.named_parameters()
    assert torch.autograd.gradgradcheck(
        lambda x, p: torch.func.functional_call(model, {name: p}, x),
        (batch_for(model).double().requires_grad_(), parameter),
        fast_mode=True,
    )


@pytest.mark.parametrize("family", ["vgg", "nin"])
def test_inputs_need_not_be_channels_last_in_memory(load, family):
    model = load(FAMILY_CONFIGS[family])
    x = batch_for(model)
    assert_close(model(x.contiguous()), model(x))


@SLOW_PATH
@pytest.mark.slow
@pytest.mark.parametrize("kind", sorted({full_name(kind) for kind in ALLOWED_LAYERS}))
def test_those_tools_work_on_every_layer(kind, load):
    @settings(max_examples=6, suppress_health_check=list(HealthCheck))
    @given(single_layers(kind))
    def check(described):
        assume(not torch_obstacles(Architecture.model_validate(described)))
        assert_tools_work(load(described))

    check()


def test_a_model_runs_on_from_the_output_of_any_layer(model):
    x = batch_for(model)
    for position in range(1, len(model.shapes)):
        hidden = model.run({0: x}, position)
        assert torch.equal(model.run({0: x, position: hidden}), model(x))
        assert not torch.equal(model.run({0: x, position: hidden + 1}), model(x))


def test_running_on_from_inside_a_skip_connection_needs_its_start(load):
    model = load(
        config([4], layer("Dense", units=4, name="a"), layer("Add", inputs=["a", "input"]))
    )
    assert model.sources == [(0,), (1, 0)]
    with pytest.raises(ValueError, match=r"Position 2 cannot be computed from \[1\]"):
        model.run({1: torch.ones(1, 4)})
    with pytest.raises(ValueError, match="from 0 to 2"):
        model.run({0: torch.ones(1, 4)}, 3)


def test_loading_draws_no_random_number_and_an_untrained_model_has_weights(load):
    state = torch.get_rng_state()
    load(FAMILY_CONFIGS["text"])
    assert torch.equal(torch.get_rng_state(), state)
    untrained = build_model(Architecture.model_validate(FAMILY_CONFIGS["text"]))
    assert untrained(batch_for(untrained)).std(0).min() > 0


def test_everything_is_put_on_the_device(tmp_path):
    described = FAMILY_CONFIGS["vgg"]
    model = load_model(write_model(tmp_path, described, initial=weights_of(described)), "meta")
    tensors = [*model.state_dict().values(), *model.initial_state.values()]
    assert all(tensor.is_meta for tensor in tensors)


def test_weights_of_another_type_become_float32(load):
    model = load(DENSE, weights=[array.astype(">f8") for array in weights_of(DENSE)])
    np.testing.assert_equal(model.get_weights(), weights_of(DENSE))
    assert {p.dtype for p in model.parameters()} == {torch.float32}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda w: w[:-1], r"has nothing where the model needs \(2,\)"),
        (lambda w: [*w, w[0]], "has 1 more arrays than the model"),
        (lambda w: [w[0].T, *w[1:]], r"has the shape \(3, 4\) where the model needs \(4, 3\)"),
    ],
)
def test_weights_that_do_not_fit_are_refused(load, change, message):
    with pytest.raises(TaskError, match=f"weights.hdf5 {message}"):
        load(DENSE, weights=change(weights_of(DENSE)))
    with pytest.raises(TaskError, match=f"weights_init.hdf5 {message}"):
        load(DENSE, initial=change(weights_of(DENSE)))


def test_a_model_with_an_obstacle_is_refused(load):
    with pytest.raises(TaskError, match=r'model_config\[0\] \(Dense\).* dtype = "float16"'):
        load(config([4], layer("Dense", units=2, dtype="float16")), weights=weights_of(DENSE))


@pytest.mark.slow
def test_importing_runs_no_operation_and_starts_no_thread_and_loading_needs_no_compiler(tmp_path):
    write_model(tmp_path, FAMILY_CONFIGS["text"])
    script = """
import pathlib, sys, torch

threads = lambda: len(list(pathlib.Path("/proc/self/task").glob("*")))

class Refusing(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, *_, **__):
        raise AssertionError(function)

before = threads()
with Refusing():
    import tasks_data.torch.dataset, tasks_data.torch.model as builder
assert threads() == before
builder.load_model(builder.ModelFiles.in_folder(pathlib.Path(sys.argv[1])))
assert not {"torch._dynamo", "triton", "tensorflow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
