"""Plots as SVG, chosen by the kinds of part that a model describes.

Each is about 430 pixels wide, so a page may scale it to the width of a phone.
"""

import io
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from plainfit.errors import not_found
from plainfit.records import Json
from plainfit.rendering.plots import (
    bars,
    clusters,
    curves,
    forecasts,
    grids,
    scatters,
    style,
    trees,
)
from plainfit_models.artifact import Artifact
from plainfit_models.core.descriptions import Description
from plainfit_models.core.schema import Column
from plainfit_models.forecasting.forecaster import Forecaster

_BY_KIND: dict[str, Callable[[Any, Any], None]] = {
    "tree": trees.tree,
    "merges": trees.dendrogram,
    "coefficients": grids.coefficients,
    "matrix": grids.matrix,
    "bars": bars.bars,
    "curve": curves.curve,
    "leaderboard": bars.leaderboard,
}
_DRAWING = threading.Lock()


class Plot(NamedTuple):
    """`part` is the key of the description's part that it shows, if it shows one."""

    title: str
    draw: Callable[[Any], None]
    part: str | None = None


def available(
    artifact: Artifact, evaluation: Json | None, parts: Description | None = None
) -> dict[str, Plot]:
    model, evaluation, found = artifact.model, evaluation or {}, dict[str, Plot]()
    parts = parts or model.describe()
    for number, (key, part) in enumerate(parts.items(), 1):
        empty = [] in (part.get("values"), part.get("merges"), part.get("terms"))
        if part["kind"] in _BY_KIND and not empty:
            name = (
                "dendrogram"
                if part["kind"] == "merges"
                else key
                if key.isidentifier()
                else f"part_{number}"
            )
            found[name] = Plot(part["title"], partial(_BY_KIND[part["kind"]], part), key)
            if part["kind"] == "coefficients":
                found[f"standardised_{name}"] = Plot(
                    "Which terms matter most", partial(grids.standardised_coefficients, part)
                )
    if model.schema.traits.finds_clusters:
        if "members" not in parts:  # A table of distances has no coordinates to draw.
            found["clusters"] = Plot("Clusters", partial(clusters.draw, artifact, parts))
    elif isinstance(model, Forecaster):
        largest = partial(forecasts.forecast, model, int(model.largest_first[0]))
        found["forecast"] = Plot("The largest series and its forecast", largest)
    elif (
        len(model.schema.features) == 2
        and not model.schema.texts
        and model.schema.task not in ("sequence", "anomaly")
    ):
        found["regions"] = Plot("Decision regions", partial(scatters.regions, artifact))
    for name, curve in evaluation.get("curves", {}).items():
        found[name] = Plot(curve["title"], partial(curves.report_curve, name, evaluation))
    if "residuals" in evaluation:
        found["residuals"] = Plot("Residuals", partial(curves.residuals, evaluation))
    if "importance" in evaluation:
        found["importance"] = Plot(
            "Permutation importance", partial(bars.importance, evaluation["importance"])
        )
    return found


def draw(plots: dict[str, Plot], name: str) -> bytes:
    if name not in plots:
        raise not_found(
            f'plot "{name[:80]}"', f"This model has {', '.join(list(plots)[:20]) or 'none'}."
        )
    return _svg(plots[name].draw)


def draw_effect(effect: Mapping[str, Any], column: Column) -> bytes:
    """`effect` is the reply of `/effects` for that column."""
    return _svg(partial(curves.effect, effect, column))


def draw_forecast(model: Forecaster, series: int) -> bytes:
    return _svg(partial(forecasts.forecast, model, series))


def draw_shares(
    labels: Sequence[object], training: Sequence[float], live: Sequence[float]
) -> bytes:
    """A column's bins, with the share of the training rows and of the live rows in each."""
    return _svg(partial(bars.shares, labels, training, live))


def _svg(draw_on: Callable[[Any], None]) -> bytes:
    """matplotlib is large and not thread-safe, so it loads on first use and draws one at a time."""
    import matplotlib
    from matplotlib.figure import Figure

    with _DRAWING, matplotlib.rc_context(style.STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(figsize=(style.WIDTH, style.HEIGHT), layout="constrained")
        draw_on(figure.subplots())
        for axes in figure.axes:
            style.write_out_ticks(axes)
        picture, metadata = io.BytesIO(), {"Date": None, "Creator": None}
        figure.savefig(picture, format="svg", metadata=metadata, bbox_inches="tight")
    return picture.getvalue()
