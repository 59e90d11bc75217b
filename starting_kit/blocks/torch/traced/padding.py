"""Finds out whether a text model masks its padding."""

import torch
from torch import Tensor, nn

from starting_kit.blocks.torch.traced.hooks import run
from starting_kit.blocks.torch.traced.places import Place


def masked_id(model: nn.Module, tokens: Tensor, embedded: Place) -> int | None:
    """The padding id, if other vectors in its place leave the logits as they were, or else None.

    That id is `model.padding_id`, or the embedding's `padding_idx`, or 0.
    """
    assert embedded.site
    if tokens.ndim != 2 or embedded.full_shape[:-1] != tokens.shape[1:]:
        return None
    table = model.get_submodule(embedded.site.module)
    declared = getattr(model, "padding_id", None), table.padding_idx, 0
    padding_id = next(value for value in declared if isinstance(value, int))
    padded = tokens.clone()
    if not (padded == padding_id).any():
        padded[:, -1] = padding_id

    def disturb(vectors: Tensor) -> Tensor:
        noise = torch.arange(vectors.shape[-1]).sin().to(vectors) * 100 * vectors.std()
        shift = (padded == padding_id)[..., None] * noise
        return embedded.as_in_model(embedded.arranged(vectors) + shift)

    with torch.no_grad():
        logits, disturbed = run(model, padded, {}), run(model, padded, {embedded.site: disturb})
    tolerance = 1e-6 * float(logits.abs().max())
    return padding_id if torch.allclose(logits, disturbed, rtol=0, atol=tolerance) else None
