"""Finds a model's inputs and layer outputs ("places") in its graph, and builds models from them.

Going through the graph makes this work for models with skip connections too.
"""

from starting_kit.blocks.adapter import Dataset, Layer, Model, Place, adapter


def model_input(model: Model) -> Place:
    return adapter(model).layers.model_input(model)


def model_output(model: Model) -> Place:
    return adapter(model).layers.model_output(model)


def input_shape(model: Model) -> tuple[int, ...]:
    """The shape of one example, with channels last."""
    return tuple(model_input(model).shape[1:])


def takes_tokens(model: Model) -> bool:
    return adapter(model).layers.takes_tokens(model)


def class_count(model: Model) -> int:
    return int(model_output(model).shape[-1])


def layers(model: Model) -> list[Layer]:
    """The layers that compute something. A measure's `layer` argument is an index into these."""
    return adapter(model).layers.layers(model)


def layer_inputs(model: Model) -> list[Place]:
    """Each layer's input, in order; a layer that merges branches has several."""
    return adapter(model).layers.layer_inputs(model)


def layer_output(model: Model, layer: int | None = None) -> Place:
    """The output of a layer: by default, of the first convolution or dense layer."""
    if layer is not None:
        return adapter(model).layers.layer_output(model, layer)
    for index in range(len(layers(model))):
        if adapter(model).layers.has_kernel(model, index):
            return layer_output(model, index)
    raise ValueError("The model has no convolution and no dense layer.")


def probe(model: Model, tensors: Place | list[Place]) -> Model:
    """A model that shares the weights, gives these tensors, and computes nothing beyond them."""
    return adapter(model).layers.probe(model, tensors)


def past_layer(model: Model, dataset: Dataset, layer: int) -> tuple[Model, Dataset]:
    """A copy of the model from this layer's output on, and the dataset as seen there."""
    cut = layer_output(model, layer)
    try:
        tail = adapter(model).layers.copy_from(model, cut)
    except ValueError as error:
        raise ValueError(
            f"The model cannot be cut after layer {layer}, because a connection skips it."
        ) from error
    return tail, adapter(dataset).samples.mapped(dataset, probe(model, cut))


def past_embedding(model: Model, dataset: Dataset) -> tuple[Model, Dataset]:
    """`past_layer` for a text model's embedding. Other models and datasets are returned unchanged.

    Token ids cannot be mixed or perturbed, but their vectors can.
    """
    if adapter(model).layers.is_embedding(model, 0):
        return past_layer(model, dataset, 0)
    return model, dataset
