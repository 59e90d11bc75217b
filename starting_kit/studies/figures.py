"""What the studies' figures have in common."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, BLACK, GREY = "#0072B2", "#D55E00", "#009E73", "#222222", "#777777"


def new_figure(width_inches: float, height_inches: float) -> Figure:
    return Figure((width_inches, height_inches), dpi=100, layout="constrained")


def label(axes: Axes, title: str, y: str = "", *, percent: bool = False) -> None:
    axes.set_title(title, loc="left", fontsize="medium", fontweight="bold")
    axes.set_ylabel(y)
    axes.spines[["top", "right"]].set_visible(False)
    if percent:
        axes.yaxis.set_major_formatter(PercentFormatter(1))


def logarithmic_epochs(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.set_xlabel("Epoch")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def magnify_lows(axes: Axes, curve: pd.Series) -> None:
    """Lets the first epochs' large values leave the frame, or they would flatten all the rest."""
    later = curve.iloc[min(int(curve.argmin()), len(curve) // 4) :]
    if (span := later.max() - later.min()) > 0:
        axes.set_ylim(max(0, later.min() - 0.25 * span), later.max() + 0.5 * span)


def heat_maps(*panels: tuple[Axes, pd.DataFrame]) -> None:
    """log(A_k / sum of A) on one scale, from tables with a row an epoch and a column for each k."""
    scale = Normalize()
    logs = [np.ma.log10(a.div(a.sum(axis=1), axis=0).to_numpy().T) for _, a in panels]
    scale.autoscale(np.ma.concatenate(logs, axis=1))
    for (axes, energies), values in zip(panels, logs, strict=True):
        epochs = np.log(energies.index.to_numpy(float))
        edges = np.exp(np.r_[epochs[0] - 0.05, (epochs[1:] + epochs[:-1]) / 2, epochs[-1] + 0.05])
        mesh = axes.pcolormesh(edges, np.arange(len(values) + 1) - 0.5, values, norm=scale)
    axes.figure.colorbar(mesh, ax=axes, pad=0.01, label=r"$\log_{10}(A_k\,/\,\Sigma A)$")
