"""Descriptions and scores as a person reads them. Templates reach all wording through here."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from plainfit.rendering import figures
from plainfit.rendering.estimates import coefficients_table, estimate_notes
from plainfit.rendering.figures import figure as figure
from plainfit.rendering.figures import label as label
from plainfit.rendering.figures import number as number
from plainfit.rendering.figures import percent as percent
from plainfit.rendering.figures import signed as signed
from plainfit.rendering.segments import segment_tables as segment_tables
from plainfit.rendering.traces import trace_tables

if TYPE_CHECKING:
    from plainfit_models.core import descriptions as parts

SHOWN = 12
_MOST_MERGES = 30

_METHODS = {
    "cross_validation": "In cross-validation",
    "leave_one_out": "Leaving out one row at a time",
    "holdout": "On rows held out of training",
    "forward": "On later rows than it was trained on",
    "test_set": "On the test set",
    "training_set": "On its own training rows",
}
_SEPARATIONS = ((0.7, "very well"), (0.5, "well"), (0.25, "weakly"), (-1.0, "barely"))


def verdict(evaluation: Mapping[str, Any] | None) -> str:
    """The score against the baseline and, where the split was a strict one, what it is for."""
    evaluation = evaluation or {}
    is_strict = evaluation.get("order_by") or evaluation.get("group")
    question = evaluation.get("question") if is_strict else None
    return " ".join(filter(None, (_score_against_baseline(evaluation), question)))


def _score_against_baseline(evaluation: Mapping[str, Any]) -> str:
    metrics, baseline = evaluation.get("metrics") or {}, evaluation.get("baseline") or {}
    where = _METHODS.get(evaluation.get("method", ""), "On these rows")
    if (accuracy := metrics.get("accuracy")) is not None:
        score = f"{where}, it is right {percent(accuracy)} of the time"
        if (usual := baseline.get("accuracy")) is None:
            return f"{score}."
        against = _against(accuracy - usual)
        return f"{score}, {against} the {percent(usual)} of always giving the commonest answer."
    if (mae := metrics.get("mae")) is not None:
        score = f"{where}, it is typically off by {figure(mae)}"
        if (usual := baseline.get("mae")) is None:
            return f"{score}."
        against = _against((usual - mae) / (usual or 1))
        repeated = baseline.get("repeats")
        guess = f"repeating {repeated}" if repeated else "always answering the mean"
        return f"{score}, {against} the {figure(usual)} of {guess}."
    if (silhouette := metrics.get("silhouette")) is not None:
        degree = next(words for least, words in _SEPARATIONS if silhouette >= least)
        score = (
            f"The clusters are {degree} separated (silhouette {silhouette:.2f}, where 1 is best)"
        )
        if (purity := metrics.get("purity")) is None:
            return f"{score}."
        return f"{score}, and {percent(purity)} of rows have their cluster's commonest class."
    if (likelihood := metrics.get("log_likelihood")) is not None:
        return f"{where}, its log-likelihood is {figure(likelihood)}; higher is better."
    if (unusual := metrics.get("unusual_share")) is not None:
        return f"{where}, it calls {percent(unusual)} of the rows unusual."
    return "This model has no score."


def savings(evaluation: Mapping[str, Any]) -> str:
    """For an evaluation that has a cost."""
    cost, threshold = evaluation["cost"], evaluation.get("threshold")
    start = "Its" if threshold is None else f"At a threshold of {number(threshold, 3)}, its"
    return (
        f"{start} mistakes cost {figure(cost['per_row'])} a row, against "
        f"{figure(cost['baseline'])} for doing nothing and {figure(cost['all_positive'])} for "
        "acting on every row."
    )


def unsure_answers(evaluation: Mapping[str, Any]) -> str:
    """For an evaluation that has an abstention."""
    found = evaluation["abstention"]
    start = f"Leaving out answers less probable than {number(found['abstain_below'], 3)}"
    if found["accuracy"] is None:
        return f"{start}, it answers no row."
    answered, right = percent(found["answered"]), percent(found["accuracy"])
    return f"{start}, it answers {answered} of the rows, and {right} of those rightly."


def confusions(evaluation: Mapping[str, Any]) -> list[str]:
    """A sentence on the classes that are most confused, and one on labels that look wrong."""
    sentences = []
    if pairs := evaluation.get("confused_pairs"):
        named = (f"{' with '.join(map(label, p['classes']))} ({p['count']:g})" for p in pairs[:3])
        sentences.append(f"It most often confuses {', '.join(named)}.")
    if suspects := evaluation.get("mislabelled"):
        rows = ", ".join(f"{each['row'] + 1:,}" for each in suspects[:5])
        sentences.append(f"Check the labels of these rows, which look wrong: {rows}.")
    return sentences


def trace_text(trace: Sequence[Mapping[str, Any]]) -> str:
    """Each of the trace's tables under its title."""
    tables = [f"{each.title}\n{aligned(each.headings, each.rows)}" for each in trace_tables(trace)]
    return "\n\n".join(tables) or "This model has no trace."


def headline(evaluation: Mapping[str, Any] | None) -> str:
    """The first metric, as in "accuracy 85.1%", after the cost of its mistakes if it has one."""
    metrics = (evaluation or {}).get("metrics", {})
    name, value = next((pair for pair in metrics.items() if pair[1] is not None), ("", None))
    if value is None:
        return "no score"
    score = f"{name} {percent(value) if name == 'accuracy' else figure(value)}"
    cost = (evaluation or {}).get("cost")
    return f"cost {figure(cost['per_row'])} a row, {score}" if cost else score


def steps(items: Sequence[Mapping[str, Any]]) -> tuple[list[str], list[list[Any]]]:
    """Records that differ in their keys, as headings and rows."""
    headings = list(dict.fromkeys(key for item in items for key in item))
    return headings, [[item.get(key) for key in headings] for item in items]


def _against(gain: float) -> str:
    if abs(gain) < 0.0005:
        return "no better than"
    return "better than" if gain > 0 else "worse than"


def description_text(description: parts.Description) -> str:
    """Every part under its title."""
    return "\n\n".join(f"{part['title']}\n{part_text(part)}" for part in description.values())


def part_text(part: parts.Part) -> str:
    if part["kind"] == "tree":
        return "\n".join(_tree(part["nodes"]))
    if part["kind"] == "facts":
        return "\n".join(f"{name}: {figure(value)}" for name, value in part["facts"].items())
    return "\n".join([aligned(*tabulated(part)), *notes(part)])


def notes(part: parts.Part) -> list[str]:
    """Sentences that belong under a part's table."""
    if part["kind"] == "merges" and part["names"][0].startswith("row "):
        return ["Rows are counted from 0."]
    return estimate_notes(part) if part["kind"] == "coefficients" else []


def tabulated(part: parts.Part) -> tuple[list[str], list[list[Any]]]:
    """A part as headings and rows. A long curve or hierarchy gives only its telling rows."""
    match part["kind"]:
        case "facts":
            return ["fact", "value"], [list(pair) for pair in part["facts"].items()]
        case "table":
            return part["columns"], [list(row) for row in part["rows"]]
        case "matrix":
            rows = zip(part["rows"], part["values"], strict=True)
            return ["", *part["columns"]], [[name, *values] for name, values in rows]
        case "tree":
            return ["rule"], [[line] for line in _tree(part["nodes"])]
        case "coefficients":
            return coefficients_table(part)
        case "centres":
            return _centres(part["centres"])
        case "merges":
            return _merges(part)
        case "curve":
            return _curve(part)
        case "bars":
            pairs = zip(part["names"], part["values"], strict=True)
            return ["column", part["label"]], [list(pair) for pair in pairs]
        case "leaderboard":
            headings = ["learner", part["metric"], "interval", "seconds", "note"]
            return headings, [_entry(entry) for entry in part["entries"]]


def leaf_weights(node: parts.Node) -> str:
    """The rows at a node, and after a slash those that it gets wrong, as Weka prints them."""
    counts = node["counts"]
    total = sum(counts.values())
    wrong = total - max(counts.values(), default=0)
    return "/".join(figure(round(float(w), 2)) for w in (total, wrong)[: 1 + (wrong >= 0.005)])


def leaf_rows(leaves: Sequence[Mapping[str, Any]]) -> list[list[Any]]:
    """The leaves that one row was divided among, as the rows of a table."""
    return [[", ".join(e["branches"]), percent(e["share"]), e["counts"]] for e in leaves]


def _tree(nodes: Sequence[parts.Node]) -> Iterable[str]:
    depths: list[int] = []
    for node in nodes:
        depths.append(-1 if node["parent"] is None else depths[node["parent"]] + 1)
        leaf = "attribute" not in node
        answer = f": {label(node['prediction'])} ({leaf_weights(node)})" if leaf else ""
        if leaf or node["parent"] is not None:
            yield f"{'|   ' * depths[-1]}{node['branch'] or 'always'}{answer}"


def _centres(centres: Sequence[parts.Centre]) -> tuple[list[str], list[list[Any]]]:
    rows: list[list[Any]] = [["(rows)", *(centre["size"] for centre in centres)]]
    if any("weight" in centre for centre in centres):
        rows.append(["(weight)", *(centre.get("weight") for centre in centres)])
    names = dict.fromkeys(name for centre in centres for name in centre["centre"])
    rows += [[name, *(centre["centre"].get(name) for centre in centres)] for name in names]
    return ["", *(label(centre["label"]) for centre in centres)], rows


def _merges(part: parts.Merges) -> tuple[list[str], list[list[Any]]]:
    from plainfit_models.core.descriptions import cluster_name

    merges, names = part["merges"], part["names"]
    rows = [
        [step, *(cluster_name(int(node), merges, names) for node in pair), height, int(size)]
        for step, (*pair, height, size) in list(enumerate(merges, 1))[-_MOST_MERGES:]
    ]
    return ["merge", "joins", "with", "height", "rows"], rows


def _curve(part: parts.Curve) -> tuple[list[str], list[list[Any]]]:
    xs, series = part["x"], part["series"]
    indices = {round(step * (len(xs) - 1) / (SHOWN - 1)) for step in range(SHOWN) if xs}
    indices |= {index for index, x in enumerate(xs) if x == part.get("chosen")}
    rows = [[xs[index], *(ys[index] for ys in series.values())] for index in sorted(indices)]
    return [part["x_label"], *series], rows


def _entry(entry: parts.Entry) -> list[Any]:
    interval = " to ".join(map(figure, entry["interval"] or ())) or None
    notes = [entry["state"].replace("_", " ")] if entry["state"] != "finished" else []
    if entry["significant"] is not None:
        notes.append("behind the leader" if entry["significant"] else "within chance of the leader")
    notes += [entry["note"]] if "note" in entry else []
    return [entry["name"], entry["score"], interval, round(entry["seconds"], 2), "; ".join(notes)]


def aligned(headings: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [list(headings), *figures.table(rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def curl_request(url: str, model: str, row: Mapping[str, Any], keyed: bool) -> str:
    lines = [
        f"curl {shlex.quote(f'{url}/api/v1/models/{model}/predict')}",
        *(['-H "Authorization: Bearer $PLAINFIT_KEY"'] if keyed else []),
        "-H 'Content-Type: application/json'",
        f"-d {shlex.quote(json.dumps({'rows': [row]}, ensure_ascii=False))}",
    ]
    return " \\\n  ".join(lines)


def python_request(url: str, model: str, row: Mapping[str, Any]) -> str:
    cells = "".join(f"    {name!r}: {value!r},\n" for name, value in row.items())
    call = f"Client({url!r}).predict({model!r}, row)"
    return f"from plainfit import Client\n\nrow = {{\n{cells}}}\nprint({call}['predictions'])"


MEANINGS = {
    "accuracy": "The share of rows that it gets right.",
    "error_rate": "The share of rows that it gets wrong.",
    "precision": "Of the rows that it calls positive, the share that are.",
    "recall": "Of the positive rows, the share that it finds.",
    "f1": "The harmonic mean of precision and recall.",
    "specificity": "Of the negative rows, the share that it calls negative.",
    "fallout": "Of the negative rows, the share that it calls positive.",
    "selection_rate": "The share of rows that it calls positive.",
    "mcc": "The correlation of its answers with the truth: 0 is chance, and 1 perfect.",
    "log_loss": "How surprised its probabilities are by the truth; lower is better.",
    "roc_auc": "How often it ranks a positive row above a negative one: 0.5 is chance.",
    "pr_auc": "Its precision, averaged over every threshold.",
    "brier": "The mean squared error of its probabilities; lower is better.",
    "calibration_error": "The mean gap between its probabilities and how often they come true.",
    "unusual_share": "The share of rows that it calls unusual.",
    "median_score": "The score of a typical row; higher is more unusual.",
    "highest_score": "The score of the most unusual row.",
    "rmse": "The typical error, counting large ones for more.",
    "mae": "The mean size of its errors.",
    "mase": "Its mean error, where 1 is that of repeating the season before, one step ahead.",
    "rmsse": "Like mase, counting large errors for more. It suits series that are often zero.",
    "wape": "Its total error, as a share of the true total.",
    "coverage": "The share of true values that its 80% ranges held.",
    "r2": "The share of the variance that it explains.",
    "silhouette": "How much nearer rows are to their own cluster than to the next; 1 is best.",
    "sse": "The sum of squared distances to the centres, after scaling.",
    "log_likelihood": "The log of the rows' probability under the model; higher is better.",
    "bic": "The misfit, with a penalty for parameters; lower is better.",
    "adjusted_rand": "Agreement with the target's classes: 0 is chance, and 1 perfect.",
    "purity": "The share of rows that have their cluster's commonest class.",
}
