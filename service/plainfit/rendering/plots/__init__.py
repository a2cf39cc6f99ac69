"""Plots as SVG, chosen by the kinds of part that a model describes."""

import io
import threading
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from plainfit.errors import not_found
from plainfit.records import Json
from plainfit.rendering.plots import charts, scatters, trees
from plainfit.rendering.plots.style import STYLE
from plainfit_models.artifact import Artifact
from plainfit_models.core.descriptions import Description

_BY_KIND: dict[str, Callable[[Any, Any], None]] = {
    "tree": trees.tree,
    "merges": trees.dendrogram,
    "coefficients": charts.coefficients,
    "matrix": charts.matrix,
    "bars": charts.bars,
    "curve": charts.curve,
    "leaderboard": charts.leaderboard,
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
    if model.schema.task == "clustering":
        found["clusters"] = Plot("Clusters", partial(scatters.clusters, artifact, parts))
    elif (
        len(model.schema.features) == 2
        and not model.schema.texts
        and model.schema.task not in ("sequence", "anomaly")
    ):
        found["regions"] = Plot("Decision regions", partial(scatters.regions, artifact))
    for name, curve in evaluation.get("curves", {}).items():
        found[name] = Plot(curve["title"], partial(charts.curve, curve))
    if "residuals" in evaluation:
        found["residuals"] = Plot("Residuals", partial(charts.residuals, evaluation["residuals"]))
    if "importance" in evaluation:
        found["importance"] = Plot(
            "Permutation importance", partial(charts.importance, evaluation["importance"])
        )
    return found


def draw(plots: dict[str, Plot], name: str) -> bytes:
    """matplotlib is large and not thread-safe, so it loads on first use and draws one at a time."""
    if name not in plots:
        raise not_found(
            f'plot "{name[:80]}"', f"This model has {', '.join(list(plots)[:20]) or 'none'}."
        )
    import matplotlib
    from matplotlib.figure import Figure

    with _DRAWING, matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(figsize=(6.4, 4), layout="constrained")
        plots[name].draw(figure.subplots())
        figure.savefig(
            picture := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None}
        )
    return picture.getvalue()
