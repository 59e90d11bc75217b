"""How TensorFlow pads an axis for a window that slides along it."""

from typing import NamedTuple


class Window(NamedTuple):
    """A kernel or pooling window along one axis. `span` includes the gaps of a dilated kernel."""

    span: int
    stride: int
    padding: str

    def output_length(self, length: int) -> int:
        return (length + sum(self.margins(length)) - self.span) // self.stride + 1

    def margins(self, length: int) -> tuple[int, int]:
        """The padding before and after. Where `same` padding is odd, the extra one goes after."""
        if self.padding == "valid":
            return 0, 0
        if self.padding == "causal":
            return self.span - 1, 0
        total = max(self.span - (length % self.stride or self.stride), 0)
        return total // 2, total - total // 2
