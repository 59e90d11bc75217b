"""Finds a model's inputs and layer outputs ("places") in its graph, and builds models from them.

Going through the graph makes this work for models with skip connections too.
"""

from contextlib import suppress

from starting_kit.blocks.adapter import (
    Dataset,
    Layer,
    Model,
    Place,
    Traits,
    UnsupportedModelError,
    adapter,
)


def traits(model: Model) -> Traits:
    return adapter(model).layers.traits(model)


def require_feed_forward(model: Model, measure: str) -> None:
    """Raises an error that names the measure if the model has attention or a recurrent layer."""
    found = traits(model)
    if found.has_attention or found.is_recurrent:
        raise UnsupportedModelError(
            f"{measure} needs layers that each apply one fixed linear map, and this model has "
            f"{'attention' if found.has_attention else 'a recurrent layer'}."
        )


def model_input(model: Model) -> Place:
    return adapter(model).layers.model_input(model)


def model_output(model: Model) -> Place:
    return adapter(model).layers.model_output(model)


def input_shape(model: Model) -> tuple[int, ...]:
    """The shape of one example, with channels last. For graphs, that of a node."""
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
    """The output of a layer: by default, of the first convolution or dense layer.

    In a model with attention on a sequence, that would be the queries alone. The default there is
    the tokens' vectors: the embedding's output, or else the input.
    """
    if layer is not None:
        return adapter(model).layers.layer_output(model, layer)
    if traits(model).has_attention and len(input_shape(model)) < 3:
        if adapter(model).layers.is_embedding(model, 0):
            return layer_output(model, 0)
        if not takes_tokens(model) and not traits(model).takes_graphs:
            return model_input(model)
    return layer_output(model, _require_kernel_layers(model)[0])


def kernel_layers(model: Model) -> list[int]:
    """The indices of the convolutions and dense layers."""
    return [i for i in range(len(layers(model))) if adapter(model).layers.has_kernel(model, i)]


def classifier_input(model: Model) -> Place:
    """The input of the last convolution or dense layer."""
    return layer_inputs(probe(model, layer_output(model, _require_kernel_layers(model)[-1])))[-1]


def probe(model: Model, tensors: Place | list[Place]) -> Model:
    """A model that shares the weights, gives these tensors, and computes nothing beyond them."""
    return adapter(model).layers.probe(model, tensors)


def past_layer(model: Model, dataset: Dataset, layer: int) -> tuple[Model, Dataset]:
    """A copy of the model from this layer's output on, and the dataset as seen there."""
    try:
        return _past(model, dataset, layer_output(model, layer))
    except UnsupportedModelError:
        raise
    except ValueError as error:
        raise ValueError(
            f"The model cannot be cut after layer {layer}, because a connection skips it."
        ) from error


def past_embedding(model: Model, dataset: Dataset) -> tuple[Model, Dataset]:
    """`past_layer` for a text model's embedding. Other models and datasets are returned unchanged.

    Token ids cannot be mixed or perturbed, but their vectors can.
    """
    if adapter(model).layers.is_embedding(model, 0):
        return past_layer(model, dataset, 0)
    if traits(model).is_traced and takes_tokens(model) and not traits(model).takes_graphs:
        raise UnsupportedModelError(
            "This needs the vectors of the token ids, and the model does not get them from one "
            "call of one torch.nn.Embedding."
        )
    return model, dataset


def past_readout(model: Model, dataset: Dataset) -> tuple[Model, Dataset]:
    """A graph network from where it has one vector a graph. For other models, `past_embedding`.

    Graphs cannot be mixed, but these vectors can.
    """
    if not traits(model).takes_graphs:
        return past_embedding(model, dataset)
    for place in layer_inputs(model):
        with suppress(ValueError):
            return _past(model, dataset, place)
    raise UnsupportedModelError(
        "This needs one vector for each graph, and no layer of the model takes one."
    )


def for_mixing_within_classes(
    model: Model, dataset: Dataset, measure: str
) -> tuple[Model, Dataset]:
    """`past_readout`, or an error that names the measure if the rest of the model is linear."""
    tail, seen = past_readout(model, dataset)
    if traits(model).takes_graphs and len(kernel_layers(tail)) < 2:
        raise UnsupportedModelError(
            f"{measure} needs a hidden layer after the readout, where graphs are mixed. A linear "
            "head is always right between two graphs on which it is right."
        )
    return tail, seen


def _past(model: Model, dataset: Dataset, cut: Place) -> tuple[Model, Dataset]:
    tail = adapter(model).layers.copy_from(model, cut)
    return tail, adapter(dataset).samples.mapped(dataset, probe(model, cut))


def _require_kernel_layers(model: Model) -> list[int]:
    if not (found := kernel_layers(model)):
        raise UnsupportedModelError("The model has no convolution and no dense layer.")
    return found
