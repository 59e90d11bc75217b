"""Charts with a mark for each model of a task."""

from collections.abc import Sequence
from statistics import median

from markupsafe import Markup

from scoring_program.charts.plot import Plot
from scoring_program.charts.scales import LogScale, Scale
from scoring_program.details import ModelDetail

_LOG_FROM_RATIO = 1000


def value_against_gap(
    models: Sequence[ModelDetail], hyperparameter: str, levels: Sequence[str]
) -> Markup:
    """A scatter plot of value against gap, with a series for each level of a hyperparameter."""
    values = [model.value for model in models]
    is_wide = min(values) > 0 and max(values) > _LOG_FROM_RATIO * min(values)
    x, y = (LogScale if is_wide else Scale)(values, 4), Scale((m.gap for m in models), 7)
    plot = Plot(
        f"The measure's value against the gap for {len(models)} models, marked by "
        f"{hyperparameter}. Values run from {min(values):.4g} to {max(values):.4g}, "
        f"and gaps from {y.low:.1f} to {y.high:.1f} points.",
        "tall",
    )
    plot.axes(x.ticks(), y.ticks(), "Value" + ", logarithmic" * is_wide, "Gap, in points")
    series = {level: index for index, level in enumerate(levels)}
    for model in models:
        tip = f"{model.model}: value {model.value:.4g}, gap {model.gap:.2f}"
        plot.mark(x(model.value), y(model.gap), series[model.hyperparameters[hyperparameter]], tip)
    return plot.render()


def model_times(models: Sequence[ModelDetail]) -> Markup:
    """A bar chart of the seconds that each model took."""
    seconds = [model.seconds or 0 for model in models]
    y, width = Scale(seconds, 4, from_zero=True), 100 / len(models)
    plot = Plot(
        f"The time for each model: {median(seconds):.2f} s at the median, "
        f"and {max(seconds):.2f} s at most.",
        "short",
    )
    plot.axes([], y.ticks(), y_title="Seconds")
    plot.text(0, 0, models[0].model, dy=18)
    plot.text(100, 0, models[-1].model, "end", dy=18)
    for index, (model, taken) in enumerate(zip(models, seconds, strict=True)):
        plot.bar(
            (index + 0.1) * width, 0.8 * width, y(taken), "bar", f"{model.model}: {taken:.2f} s"
        )
    return plot.render()


def gaps_with_noise(gaps: Sequence[float], noise: float | None) -> Markup:
    """A chart of the sorted gaps, in points, with error bars of plus and minus `noise`."""
    reach = noise or 0
    x, y = Scale([1, len(gaps)], 4), Scale([min(gaps) - reach, max(gaps) + reach])
    plot = Plot(
        f"The gaps of {len(gaps)} models, from {min(gaps):.1f} to {max(gaps):.1f} points"
        + (f", each uncertain by {noise:.2f}." if noise else ".")
    )
    plot.axes([], y.ticks(), y_title="Gap, in points")
    plot.text(50, 0, "Models, from the smallest gap", "middle", dy=18)
    for place, gap in enumerate(sorted(gaps), 1):
        plot.line(x(place), y(gap - reach), x(place), y(gap + reach), "whisker")
        plot.dot(x(place), y(gap), "lead", f"{gap:.2f}", 2.5)
    return plot.render()
