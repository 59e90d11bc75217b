"""Builds a chart's SVG. Coordinates are in per cent, so it fits any width with legible text."""

from markupsafe import Markup, escape

from scoring_program.charts.scales import Ticks

COLOURS = 6

_SHAPES = (
    "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "M0-5L5 4H-5z",
    "M-3.6-3.6h7.2v7.2h-7.2z",
    "M0-5L5 0L0 5L-5 0z",
    "M0 5L5-4H-5z",
)


class Plot:
    """A chart being drawn. y runs upwards, a `kind` is a CSS class, and all text is escaped."""

    def __init__(self, description: str, kind: str = "") -> None:
        self._description, self._kind = description, kind
        self._parts: list[str] = []

    def axes(self, x_ticks: Ticks, y_ticks: Ticks, x_title: str = "", y_title: str = "") -> None:
        for y, label in y_ticks:
            self.line(0, y, 100, y, "grid")
            self.text(0, y, label, "end", dx=-8, dy=4)
        self.line(0, 0, 100, 0, "axis")
        for x, label in x_ticks:
            self.text(x, 0, label, "middle", dy=18)
        if x_title:
            self.text(50, 0, x_title, "middle", dy=36)
        if y_title:
            self.text(0, 100, y_title, dx=-34, dy=-10)

    def line(self, x1: float, y1: float, x2: float, y2: float, kind: str, tip: str = "") -> None:
        place = f'x1="{x1:.2f}%" y1="{100 - y1:.2f}%" x2="{x2:.2f}%" y2="{100 - y2:.2f}%"'
        self._add("line", place, kind, tip)

    def leader(self, x: float, y: float, label_y: float, dx: int) -> None:
        """Draws a line from a point to its label, which lies `dx` pixels to the side."""
        place = f'x1="0" y1="{100 - y:.2f}%" x2="{dx}" y2="{100 - label_y:.2f}%"'
        self._parts.append(f'<svg x="{x:.2f}%"><line class="axis" {place}/></svg>')

    def dot(self, x: float, y: float, kind: str, tip: str = "", radius: float = 3.5) -> None:
        self._add("circle", f'cx="{x:.2f}%" cy="{100 - y:.2f}%" r="{radius}"', kind, tip)

    def mark(self, x: float, y: float, series: int, tip: str = "") -> None:
        """Draws a point of a series. Series differ in shape as well as colour."""
        place = f'x="{x:.2f}%" y="{100 - y:.2f}%"'
        self._parts.append(f"<svg {place}>{_shape(series, tip)}</svg>")

    def bar(self, x: float, width: float, top: float, kind: str, tip: str = "") -> None:
        place = f'x="{x:.2f}%" y="{100 - top:.2f}%" width="{width:.2f}%" height="{top:.2f}%"'
        self._add("rect", place, kind, tip)

    def text(self, x: float, y: float, text: str, kind: str = "", dx: int = 0, dy: int = 0) -> None:
        place = f'x="{x:.2f}%" y="{100 - y:.2f}%" dx="{dx}" dy="{dy}"'
        self._parts.append(f'<text class="{kind}" {place}>{escape(text)}</text>')

    def render(self) -> Markup:
        return Markup(
            '<div class="chart {}"><svg role="img" aria-label="{}">{}</svg></div>'
        ).format(self._kind, self._description, Markup("".join(self._parts)))

    def _add(self, tag: str, place: str, kind: str, tip: str) -> None:
        self._parts.append(f'<{tag} class="{kind}" {place}>{_title(tip)}</{tag}>')


def swatch(series: int) -> Markup:
    """A series' mark, for a legend."""
    return Markup(
        f'<svg class="swatch" viewBox="-6 -6 12 12" aria-hidden="true">{_shape(series)}</svg>'
    )


def _shape(series: int, tip: str = "") -> str:
    outline = _SHAPES[series % len(_SHAPES)]
    return f'<path class="point series-{series % COLOURS}" d="{outline}">{_title(tip)}</path>'


def _title(tip: str) -> str:
    return f"<title>{escape(tip)}</title>" if tip else ""
