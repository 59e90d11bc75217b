"""A transformer encoder that classifies texts, or images cut into patches.

Attention is written out, since PyTorch's fused kernels have no second derivatives and skip hooks.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

_PADDING_ID = 0
_EMBEDDING_STD = 0.02


def build(
    classes: int,
    width: int,
    depth: int,
    heads: int,
    hidden: int,
    dropout: float = 0,
    vocabulary: int | None = None,
    length: int | None = None,
    image_shape: Sequence[int] | None = None,
    patch_size: int | None = None,
) -> nn.Module:
    """A model for texts, given `vocabulary` and `length`, or else for images.

    `image_shape` is channels, height and width, as the model takes them.
    `hidden` is the number of units in a block's feed-forward layer.
    """
    if heads < 1 or width % heads:
        raise ValueError(f"the width {width} is not a multiple of the {heads} heads")
    embedding: nn.Module
    if vocabulary and length:
        embedding, steps = _embedding(vocabulary, width), length
    elif image_shape and patch_size:
        channels, rows, columns = image_shape
        embedding = nn.Conv2d(channels, width, patch_size, stride=patch_size)
        steps = (rows // patch_size) * (columns // patch_size)
    else:
        raise ValueError("it needs vocabulary and length, or image_shape and patch_size")
    blocks = [Block(width, heads, hidden, dropout) for _ in range(depth)]
    return Transformer(embedding, _embedding(steps, width), blocks, classes, dropout)


def _embedding(count: int, width: int) -> nn.Embedding:
    table = nn.init.normal_(torch.empty(count, width), std=_EMBEDDING_STD)
    module: nn.Embedding = nn.Embedding.from_pretrained(table, freeze=False)
    return module


class Attention(nn.Module):
    """Multi-head self-attention. No step attends to one at which `mask` is false."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))
        self.softmax = nn.Softmax(-1)

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        query, key, value = (
            project(x).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        scores = query @ key.transpose(2, 3) / query.shape[-1] ** 0.5
        if mask is not None:  # With -inf, a text of padding alone would give NaN.
            scores = scores.masked_fill(~mask[:, None, None], torch.finfo(scores.dtype).min)
        output: Tensor = self.output((self.softmax(scores) @ value).transpose(1, 2).flatten(2))
        return output


class Block(nn.Module):
    """Attention and a feed-forward layer, each after a normalization and added to its input."""

    def __init__(self, width: int, heads: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(width)
        self.attention = Attention(width, heads)
        self.attention_dropout = nn.Dropout(dropout)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, hidden),
            nn.GELU(),
            nn.Linear(hidden, width),
            nn.Dropout(dropout),
        )

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        x = x + self.attention_dropout(self.attention(self.attention_norm(x), mask))
        output: Tensor = x + self.feed_forward(x)
        return output


class Transformer(nn.Module):
    """Embeds tokens or patches, runs the blocks, and classifies the mean over all but padding."""

    def __init__(
        self,
        embedding: nn.Module,
        positions: nn.Embedding,
        blocks: Sequence[Block],
        classes: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.embedding, self.positions, self.dropout = embedding, positions, nn.Dropout(dropout)
        self.blocks = nn.ModuleList(blocks)
        self.norm = nn.LayerNorm(positions.embedding_dim)
        self.head = nn.Linear(positions.embedding_dim, classes)

    def forward(self, x: Tensor) -> Tensor:
        mask = x != _PADDING_ID if x.ndim == 2 else None
        h = self.embedding(x)
        if mask is None:
            h = h.flatten(2).transpose(1, 2)
        # With a row for each example, so that a hook finds the batch first, as in other modules.
        places = torch.arange(h.shape[1], device=h.device).expand(len(h), -1)
        h = self.dropout(h + self.positions(places))
        for block in self.blocks:
            h = block(h, mask)
        logits: Tensor = self.head(_mean(self.norm(h), mask))
        return logits


def _mean(h: Tensor, mask: Tensor | None) -> Tensor:
    if mask is None:
        return h.mean(1)
    return (h * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)
