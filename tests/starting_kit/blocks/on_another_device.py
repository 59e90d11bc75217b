"""Runs the blocks with the model on the device "meta", and prints where its layers' inputs were.

That device stands for a GPU: it mixes with no other, and NumPy cannot read it.
"""

import numpy as np
import torch

from starting_kit.blocks.layers import layer_output, layers, past_layer
from starting_kit.blocks.margins import boundary_distances
from starting_kit.blocks.passes import forward, loss_gradients
from starting_kit.blocks.samples import sample
from starting_kit.blocks.weights import restoring, trainable_weights
from tasks_data.models.model_config import Architecture
from tasks_data.torch.model import build_model
from tasks_data.training.families import model_config
from tasks_data.training.settings import Hyperparameters

torch.Tensor.cpu = lambda tensor: torch.ones(tensor.shape) if tensor.is_meta else tensor

config = model_config("resnet", Hyperparameters(width=2, depth=1, stages=1), [4, 4, 3], 2)
model = build_model(Architecture.model_validate(config)).to("meta")
devices = set()
for layer in layers(model):
    layer.register_forward_pre_hook(lambda _, inputs: devices.add(inputs[0].device.type))

dataset, rng = [(torch.zeros(3, 4, 4), 1)] * 5, np.random.default_rng(0)
examples = sample(dataset, 5, rng)
with restoring(model):
    gradients = loss_gradients(model, examples, training=True)
    for weight, gradient in zip(trainable_weights(model), gradients, strict=True):
        weight.assign(weight.numpy() - gradient)
assert boundary_distances(model, examples, layer_output(model)).shape == (5,)
tail, seen = past_layer(model, dataset, 2)
assert forward(tail, sample(seen, 5, rng).inputs).shape == (5, 2)
devices |= {tensor.device.type for tensor in next(seen.batches(2))}
print(*devices)
