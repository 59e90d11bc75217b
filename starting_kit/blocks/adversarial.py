"""The virtual adversarial perturbation (Miyato et al., 2018), which needs no labels."""

import numpy as np

from starting_kit.blocks.adapter import Model, UnsupportedModelError
from starting_kit.blocks.geometry import random_directions, unit
from starting_kit.blocks.layers import model_input, model_output, probe
from starting_kit.blocks.passes import batches, differentiate, forward, softmax


def virtual_adversarial(
    model: Model, inputs: np.ndarray, radius: float, rng: np.random.Generator
) -> np.ndarray:
    """Moves each input by `radius`, in the direction that most changes the model's prediction.

    That is the gradient of KL(p(x) || p(x + r)) at a random r, a tenth as long as the step.
    """
    if not isinstance(inputs, np.ndarray):
        raise UnsupportedModelError("virtual_adversarial needs inputs that are one array.")
    nearby = inputs + np.float32(radius / 10) * random_directions(inputs, rng)
    predictions = softmax(forward(model, inputs))
    both = probe(model, [model_input(model), model_output(model)])
    gradients = []
    for rows in batches(model, len(inputs)):
        logits, backward = differentiate(both, nearby[rows])
        gradients += backward(softmax(logits) - predictions[rows])
    return inputs + np.float32(radius) * unit(np.concatenate(gradients))
