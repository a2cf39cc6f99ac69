"""What every clusterer shares: summaries, the silhouette and the choice of k."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.descriptions import Cluster, Distinction
from plainfit_models.core.errors import Refusal
from plainfit_models.core.run import Map, Run
from plainfit_models.core.schema import Column, Schema, Value
from plainfit_models.core.table import Array, Table
from plainfit_models.geometry.distances import Metric
from plainfit_models.preprocessing.words import Vocabulary
from plainfit_models.probability.factors import Memberships

Fitted = TypeVar("Fitted")
Count = int | Literal["auto"]
MOST_CLUSTERS, MOST_TRIED, SILHOUETTE_SAMPLE = 1000, 10, 2000


def check_count(k: Count | None, rows: int) -> None:
    needed = 3 if k == "auto" else k or 1
    if rows < needed:
        detail = f"With k = {k} the table needs at least {needed} rows, and it has {rows}."
        raise Refusal("too_few_rows", detail, "params.k")


def refuse_recutting(k: int | None, own: int) -> None:
    if k not in (None, own):
        detail = f"This model has {own} clusters. For another k, retrain it or use hierarchical."
        raise Refusal("cannot_cut", detail, "k")


def choose_count(
    fit: Callable[[int, Run], tuple[Fitted, float | None]], counts: range, by: str, run: Run
) -> tuple[Fitted, descriptions.Curve]:
    """The best of a fit for each count, which is the highest silhouette or else the lowest BIC."""
    tried = run.each(fit, counts, "choice of k")
    scores = [score for _, score in tried]
    sign = 1 if by == "silhouette" else -1
    best = int(np.argmax([-np.inf if score is None else sign * score for score in scores]))
    curve = descriptions.curve("The choice of k", "k", by, {by: scores}, counts, counts[best])
    return tried[best][0], curve


def silhouette(
    metric: Metric, table: Table, labels: Array, rng: np.random.Generator
) -> float | None:
    """The silhouette of these clusters, on a sample of a large table."""
    rows = np.sort(rng.permutation(len(table))[:SILHOUETTE_SAMPLE])
    points = metric.points(table.take(rows))
    distances = metric.between(points, points)
    np.fill_diagonal(distances, 0)
    return silhouette_of(distances, labels[rows])


def silhouette_of(distances: Array, labels: Array) -> float | None:
    """The mean of (b − a) / max(a, b), from the distances between the rows. A lone row scores 0."""
    _, own, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if not 1 < len(sizes) < len(labels):
        return None
    everyone = np.arange(len(labels))
    sums = distances @ np.eye(len(sizes))[own]
    within = sums[everyone, own] / np.maximum(sizes[own] - 1, 1)
    sums[everyone, own] = np.inf
    beyond = (sums / sizes).min(axis=1)
    scores = (beyond - within) / np.maximum(np.maximum(within, beyond), 1e-300)
    return float(np.where(sizes[own] > 1, scores, 0).mean())


def summarise(table: Table, labels: Array, k: int, across: Map = map) -> list[Cluster]:
    """Each cluster's size, its typical row, and the columns that set it furthest apart."""
    members = Memberships(k, table.row_weights, labels.astype(np.intp))
    profiles = list(across(lambda column: _profile(table, column, members), table.schema.features))
    summary = []
    for cluster, size in enumerate(np.bincount(labels, minlength=k).tolist()):
        typical = [profile.typical[cluster] for profile in profiles]
        distinctive = [profile.distinctive[cluster] for profile in profiles]
        summary.append(
            Cluster(
                cluster=cluster,
                size=size,
                centre={each["column"]: each["value"] for each in typical},
                distinctions=_strongest(distinctive),
            )
        )
    return summary


def _strongest(distinctions: list[Distinction]) -> list[Distinction]:
    ranked = sorted(distinctions, key=lambda each: -each["strength"])
    return [each for each in ranked[:5] if each["strength"] > 0.1]


def recentred(
    summary: list[Cluster], schema: Schema, centres: Iterable[Mapping[str, Value | None]]
) -> list[Cluster]:
    """A summary with a model's own `centres` in place of the means of the rows it assigned.

    The two differ where rows belong partly to several clusters, or where training was cut short.
    A column that none of a cluster's rows knows stays unknown.
    """
    columns = {column.name: column for column in schema.features}
    return [
        Cluster(
            cluster=cluster["cluster"],
            size=cluster["size"],
            centre={
                name: None if mean is None and cluster["size"] else centre.get(name, mean)
                for name, mean in cluster["centre"].items()
            },
            distinctions=_strongest(
                [
                    _moved(each, columns[each["column"]], centre.get(each["column"]))
                    for each in cluster["distinctions"]
                ]
            ),
        )
        for cluster, centre in zip(summary, centres, strict=True)
    ]


def _moved(old: Distinction, column: Column, value: Value | None) -> Distinction:
    if value is None or old["value"] is None or old["overall"] is None:
        return old
    overall = column.figure(old["overall"])
    spread = abs(column.figure(old["value"]) - overall) / old["strength"]
    z = (column.figure(value) - overall) / spread if spread else 0.0
    return old | {"value": value, "strength": abs(z), "detail": _how_far(z)}


class _Profile(NamedTuple):
    """One column's typical and most distinctive value in each cluster. Strengths are z-scores."""

    typical: list[Distinction]
    distinctive: list[Distinction]


def _profile(table: Table, column: Column, members: Memberships) -> _Profile:
    profile = _number_profile if column.is_number else _level_profile
    return profile(column, table[column.name], members)


def _number_profile(column: Column, cells: Array, members: Memberships) -> _Profile:
    totals, means, squares = members.moments(cells)
    mean = float(totals @ means / (totals.sum() or 1))
    spread = float(((squares + totals * (means - mean) ** 2).sum() / (totals.sum() or 1)) ** 0.5)
    varies, centres = spread > 1e-12 * abs(mean), []
    for total, centre in zip(totals, means, strict=True):
        z = float(centre - mean) / spread if total and varies else 0.0
        centres.append(
            Distinction(
                column=column.name,
                value=column.show(centre) if total else None,
                overall=column.show(mean),
                strength=abs(z),
                detail=_how_far(z),
            )
        )
    return _Profile(typical=centres, distinctive=centres)


def _how_far(z: float) -> str:
    return f"{abs(z):.1f} standard deviations {'above' if z > 0 else 'below'} the mean"


def _level_profile(column: Column, cells: Array, members: Memberships) -> _Profile:
    """For a category's levels, or a text's words."""
    if column.type == "text":
        vocabulary = Vocabulary.fit(cells, most=5000)
        found, names = vocabulary.count(cells), list[Value | None](vocabulary.words)
        counts = members.take(found.rows).tally(found.words, len(names) + 1)
    else:
        names = list(column.levels)
        counts = members.tally(cells, len(names) + 1)
    names.append(None)
    counts[-1] = 0
    sizes = members.totals
    shares, overall = counts / np.maximum(sizes, 1e-300), counts.sum(axis=1) / sizes.sum()
    zs = (shares - overall[:, None]) / np.sqrt(np.maximum(overall * (1 - overall), 0.05))[:, None]

    def highest(scores: Array) -> list[Distinction]:
        return [
            Distinction(
                column=column.name,
                value=names[best] if counts[best, cluster] else None,
                overall=names[overall.argmax()],
                strength=float(zs[best, cluster]),
                detail=(
                    f"in {shares[best, cluster]:.0%} of its rows, and {overall[best]:.0%} of all"
                ),
            )
            for cluster, best in enumerate(scores.argmax(axis=0))
        ]

    # The commonest word is the same everywhere, so a text's typical word is its most distinctive.
    return _Profile(highest(zs if column.type == "text" else shares), highest(zs))


def distinctions_part(clusters: list[Cluster]) -> descriptions.Listing:
    rows = [
        [each["cluster"], apart["column"], apart["value"], apart["detail"]]
        for each in clusters
        for apart in each["distinctions"][:3]
    ]
    headings = ["cluster", "column", "value", "how far"]
    return descriptions.listing("What sets each cluster apart", headings, rows)


def centres_part(clusters: list[Cluster]) -> descriptions.Centres:
    centres = [
        descriptions.Centre(label=each["cluster"], size=each["size"], centre=each["centre"])
        for each in clusters
    ]
    return {"kind": "centres", "title": "Cluster centres", "centres": centres}
