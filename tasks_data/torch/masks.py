"""Masks. A layer that uses one is called with its inputs, and then with the mask's sources."""

from torch import Tensor, nn

from tasks_data.models.layer_specs.masks import MaskSource
from tasks_data.models.layer_specs.specs import LayerSpec
from tasks_data.torch.layouts import Layout


class StepMask(nn.Module):
    """Gives (batch, steps), which is true at the steps that are not padding."""

    def __init__(self, source: MaskSource, layout: Layout) -> None:
        super().__init__()
        self.padding = source.padding
        self.features = layout.index(2) if source.has_features else None

    def forward(self, x: Tensor) -> Tensor:
        differs = x != self.padding
        return differs if self.features is None else differs.any(self.features)


class Masking(nn.Module):
    """Sets to 0 each step that has nothing but `padding`."""

    def __init__(self, padding: float) -> None:
        super().__init__()
        self.padding = padding

    def forward(self, x: Tensor) -> Tensor:
        return x * (x != self.padding).any(-1, keepdim=True)


class MaskedModule(nn.Module):
    """Takes its inputs and then a `StepMask` for each of `spec.masks`, or none for no masking."""

    def __init__(self, spec: LayerSpec) -> None:
        super().__init__()
        self.input_count = len(spec.sources)
        self.masked_inputs = [index for index, _ in spec.masks]

    def forward(self, x: Tensor, *others: Tensor) -> Tensor:
        tensors = [x, *others]
        inputs, given = tensors[: self.input_count], tensors[self.input_count :]
        masks: list[Tensor | None] = [None] * self.input_count
        for index, mask in zip(self.masked_inputs, given, strict=bool(given)):
            earlier = masks[index]
            masks[index] = mask if earlier is None else earlier & mask
        return self.compute(inputs, masks)

    def compute(self, inputs: list[Tensor], masks: list[Tensor | None]) -> Tensor:
        raise NotImplementedError
