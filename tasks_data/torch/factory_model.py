"""Builds a model with its factory, and gives it its stored weights."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn

from tasks_data.base.errors import TaskError, listing
from tasks_data.models.code_import import import_factory
from tasks_data.models.factory_config import FactoryConfig
from tasks_data.storage.code import read_code
from tasks_data.storage.layout import INITIAL_TENSORS_FILE, TENSORS_FILE, ModelFiles
from tasks_data.storage.tensors import read_tensors
from tasks_data.torch.differentiable import avoid_fused_attention, make_differentiable
from tasks_data.torch.factories import built_in_factory
from tasks_data.torch.graph_arguments import accept_graph_batches
from tasks_data.torch.head import apply_head


def load_factory_model(
    config: FactoryConfig, files: ModelFiles, device: str | torch.device
) -> nn.Module:
    """The trained model, in eval mode. This runs the model's code, if it has any."""
    model = _call_factory(config, files.code)
    load_state(model, _read_state(files.weights), TENSORS_FILE)
    make_differentiable(model)
    if config.code_file:
        avoid_fused_attention(model)
    if config.head:
        apply_head(model, config.head)
    model.to(device)
    model.eval()
    for parameter in model.parameters():
        parameter.requires_grad_(parameter.is_floating_point() or parameter.is_complex())
    if files.initial_weights:
        initial = _match(model, _read_state(files.initial_weights), INITIAL_TENSORS_FILE)
        vars(model)["initial_state"] = {
            key: initial[key].to(tensor, copy=True) for key, tensor in model.state_dict().items()
        }
    return model


def _call_factory(config: FactoryConfig, code: Path | None) -> nn.Module:
    """An untrained model on the CPU. `code` is the folder of a factory that is not built in.

    The seed is fixed, so what the weights leave out, such as a buffer that is not persistent, is
    the same each time. The caller's generator is left as it was.
    """
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        if config.code_file is None:
            factory = built_in_factory(config.factory)
        elif code is None:
            raise TaskError(f"code/{config.code_file} is missing.")
        else:
            factory = import_factory(read_code(code), config.factory, code)
        torch.default_generator.manual_seed(0)
        model = factory(**config.model_copy(deep=True).arguments)
    if not isinstance(model, nn.Module):
        raise TaskError(f"{config.factory} returned {type(model).__name__}, not a torch.nn.Module.")
    accept_graph_batches(model)
    return model


def load_state(model: nn.Module, state: Mapping[str, Tensor], source: str) -> None:
    """Copies `state` into the model, whose tied weights stay tied.

    Raises TaskError, which begins with `source`, unless the keys and shapes match exactly.
    """
    model.load_state_dict(_match(model, state, source))


def _read_state(path: Path) -> dict[str, Tensor]:
    return {key: torch.from_numpy(array) for key, array in read_tensors(path).items()}


def _match(model: nn.Module, state: Mapping[str, Tensor], source: str) -> dict[str, Tensor]:
    """`state` with every key of the model. A tied tensor needs only one of its keys."""
    needed, matched, problems = model.state_dict(keep_vars=True), dict(state), []
    for keys in _tied_keys(needed):
        if given := [key for key in keys if key in state]:
            matched |= {key: state[given[0]] for key in keys if key not in state}
            if not all(torch.equal(state[given[0]], state[key]) for key in given[1:]):
                problems.append(f"has different values for {listing(given, 3)}, which are tied")
    if missing := [key for key in needed if key not in matched]:
        problems.append(f"lacks {listing(missing, 3)}")
    if extra := [key for key in state if key not in needed]:
        problems.append(f"has {listing(extra, 3)}, which the model does not have")
    problems += [
        f"has {key} in the shape {tuple(state[key].shape)}, not {tuple(tensor.shape)}"
        for key, tensor in needed.items()
        if key in state and not nn.parameter.is_lazy(tensor) and state[key].shape != tensor.shape
    ][:3]
    if problems:
        raise TaskError(f"{source} does not fit the model: it {'; it '.join(problems)}.")
    return matched


def _tied_keys(state: Mapping[str, Tensor]) -> list[list[str]]:
    groups = defaultdict(list)
    for key, tensor in state.items():
        groups[id(tensor)].append(key)
    return [keys for keys in groups.values() if len(keys) > 1]
