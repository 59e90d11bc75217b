"""Where each of Keras's weights is in a PyTorch model, and how its layout differs."""

from dataclasses import dataclass

from torch import Tensor

from tasks_data.torch.layouts import inverse


@dataclass(frozen=True)
class KerasWeight:
    """One entry of Keras's `get_weights()`."""

    name: str
    """Its key in `state_dict()`, and in `named_parameters()` or `named_buffers()`."""
    layer: int
    """Its layer's index in `model.layers`."""
    role: str
    """Keras's name for it: kernel, depthwise_kernel, pointwise_kernel, bias, embeddings, alpha,
    gamma, beta, moving_mean, moving_variance, recurrent_kernel, scale or concat_score_weight.
    In a MultiHeadAttention it begins with query_, key_, value_ or output_, and in a
    Bidirectional with forward_ or backward_.
    """
    trainable: bool
    """Whether Keras trains it. Every PyTorch parameter needs gradients regardless."""
    shape: tuple[int, ...]
    """Its shape in Keras."""
    torch_shape: tuple[int, ...]
    order: tuple[int, ...]
    """The order of its Keras axes in PyTorch, before they are reshaped to `torch_shape`."""

    def to_keras(self, tensor: Tensor) -> Tensor:
        """The weight, or its gradient, as Keras lays it out. A contiguous one is not copied."""
        return tensor.reshape([self.shape[a] for a in self.order]).permute(inverse(self.order))

    def from_keras(self, tensor: Tensor) -> Tensor:
        """The inverse of `to_keras`, contiguous."""
        return tensor.permute(self.order).contiguous().view(self.torch_shape)
