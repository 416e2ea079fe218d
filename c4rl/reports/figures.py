"""Draw plots: as SVG inside a page, and as files for a paper. Importing matplotlib takes a moment."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib.style
from matplotlib import ticker
from matplotlib.figure import Figure

from c4rl.reports.plots import Plot, colours_of

# Names stay text, and fonts are embedded in the form that journals accept.
_STYLE: Any = ["default", {"text.parse_math": False, "font.size": 9, "pdf.fonttype": 42}]
_IN_A_PAGE = {"svg.fonttype": "none", "svg.hashsalt": "c4rl"}
_FOR_A_LONE_FILE = re.compile(r'\A.*?(?=<svg)| xmlns\S*="\S*"|<metadata>.*</metadata>', re.DOTALL)
_TALLEST_BAND = 1.5  # times the highest line: the band of two seeds could flatten the lines


def inline_svg(plot: Plot, colours: dict[str, str]) -> str:
    """Without the names, which a page lists better, and without what only a lone SVG file needs."""
    with matplotlib.style.context([*_STYLE, _IN_A_PAGE]):
        _curves(plot, colours).figure.savefig(svg := io.StringIO(), format="svg")
    return _FOR_A_LONE_FILE.sub("", svg.getvalue())


def paper_figures(groups: list[dict[str, Any]], curves: dict[str, Plot], caption: str) -> dict[str, bytes]:
    """A comparison's figures, by the name of the file."""
    colours, files = colours_of(group["name"] for group in groups), {}
    with matplotlib.style.context(_STYLE), warnings.catch_warnings(action="ignore"):  # of missing glyphs
        drawn = {"final_error": _final(groups, colours)}
        for name, plot in curves.items():
            axes = drawn[name] = _curves(plot, colours)
            labels = map(_label, plot.series)
            axes.legend(axes.lines, labels, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
        for name, axes in drawn.items():
            axes.set_title(textwrap.fill(caption, 90), fontsize=7, loc="left")
            for kind in ("pdf", "svg"):
                axes.figure.savefig(content := io.BytesIO(), format=kind, bbox_inches="tight")
                files[f"figures/{name}.{kind}"] = content.getvalue()
    return files


def _axes(height: float) -> Any:
    axes = Figure(figsize=(4.8, height)).subplots(gridspec_kw={"left": 0.14, "bottom": 0.16, "top": 0.96})
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _curves(plot: Plot, colours: dict[str, str]) -> Any:
    axes = _axes(3)
    for name, points in plot.series.items():
        across, up = zip(*points, strict=True)
        axes.plot(across, up, color=colours[name], marker="o", markersize=2.5, clip_on=False)
        if band := plot.bands.get(name):
            axes.fill_between(across, *zip(*band, strict=True), color=colours[name], alpha=0.15, linewidth=0)
    across, up = zip(*(point for points in plot.series.values() for point in points), strict=True)
    axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
    if plot.is_logarithmic:
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.set_xticks(across, map(str, across))
    if plot.has_log_errors:
        axes.set(xlim=(0, None), ylim=_logarithmic(axes.yaxis, up))
    axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
    axes.grid(axis="y", color="#d0d7de")
    return axes


def _logarithmic(axis: Any, rates: Sequence[float]) -> tuple[float, float]:
    """Make an axis logarithmic, and return its ends. If a rate is 0, it is straight below the next one."""
    least, scale = min(filter(None, rates), default=1), {"x": axis.axes.set_xscale, "y": axis.axes.set_yscale}
    if min(rates) > 0:
        scale[axis.axis_name]("log")
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    else:
        scale[axis.axis_name]("symlog", linthresh=10 ** math.floor(math.log10(least)), linscale=0.3)
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(ticker.NullFormatter())
    return min(rates) / _TALLEST_BAND, (max(rates) or 1) * _TALLEST_BAND


def _final(groups: list[dict[str, Any]], colours: dict[str, str]) -> Any:
    """Each group's interval and mean, with a dot for each seed."""
    axes = _axes(0.6 + 0.4 * len(groups))
    for row, group in enumerate(groups):
        rate, colour = group["error_rate"], colours[group["name"]]
        seeds = [100 * each for each in group["error_rates"]]
        axes.hlines(row, 100 * rate["low"], 100 * rate["high"], color=colour, alpha=0.35, linewidth=9)
        axes.vlines(100 * rate["mean"], row - 0.25, row + 0.25, color=colour)
        axes.plot(seeds, [row] * len(seeds), ".", color=colour)
    axes.set_yticks(range(len(groups)), [_label(group["name"]) for group in groups])
    shown = [[*group["error_rates"], *filter(None, group["error_rate"].values())] for group in groups]
    ends = _logarithmic(axes.xaxis, [100 * rate for rates in shown for rate in rates])
    axes.set(xlabel="error rate, %", xlim=ends, ylim=(len(groups) - 0.5, -0.5))
    return axes


def _label(name: str) -> str:
    return textwrap.fill(name.encode(errors="replace").decode(), 45, max_lines=3)
