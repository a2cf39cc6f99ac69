"""PAC sample bounds and the Bayes-optimal answer (Mitchell, section 6.7 and chapter 7)."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from plainfit_models.core.errors import Refusal
from plainfit_models.core.schema import Value, to_text


def sample_size(
    epsilon: float,
    delta: float,
    hypotheses: float | None = None,
    vc_dimension: int | None = None,
    agnostic: bool = False,
) -> dict[str, Any]:
    """The PAC bound: examples enough for an error within `epsilon` with probability 1 − `delta`.

    >>> sample_size(0.1, 0.05, hypotheses=973)["examples"]
    99
    """
    if hypotheses is not None and vc_dimension is None:
        needed = math.log(hypotheses) - math.log(delta)
        value = needed / (2 * epsilon**2 if agnostic else epsilon)
        bound = f"(ln|H| + ln(1/δ)) / {'(2ε²)' if agnostic else 'ε'}"
    elif vc_dimension is not None and hypotheses is None and not agnostic:
        value = (4 * math.log2(2 / delta) + 8 * vc_dimension * math.log2(13 / epsilon)) / epsilon
        bound = "(4 log₂(2/δ) + 8 VC(H) log₂(13/ε)) / ε"
    else:
        detail = 'Give either "hypotheses" (and "agnostic", if so) or "vc_dimension".'
        raise Refusal("invalid_parameter", detail, "hypotheses")
    return {"examples": math.ceil(value), "value": value, "bound": bound}


def bayes_optimal(
    posteriors: Sequence[float], predictions: Sequence[Value | Mapping[str, float]]
) -> dict[str, Any]:
    """The Bayes-optimal answer, argmax Σ P(v | h)·P(h | D), and the MAP hypothesis's answer."""
    if len(posteriors) != len(predictions):
        detail = f"There are {len(posteriors)} posteriors and {len(predictions)} predictions."
        raise Refusal("invalid_parameter", detail, "predictions")
    labels: dict[str, Value] = {to_text(p): p for p in predictions if not isinstance(p, Mapping)}
    beliefs = [p if isinstance(p, Mapping) else {to_text(p): 1.0} for p in predictions]
    for field, chances in (
        ("posteriors", posteriors),
        *(("predictions", b.values()) for b in beliefs),
    ):
        if abs(sum(chances) - 1) > 1e-3:
            detail = f"Probabilities must add up to 1, not {sum(chances):g}."
            raise Refusal("invalid_parameter", detail, field)
    totals = {
        label: round(sum(p * b.get(label, 0) for p, b in zip(posteriors, beliefs, strict=True)), 15)
        for label in sorted({label for belief in beliefs for label in belief})
    }
    likeliest = beliefs[list(posteriors).index(max(posteriors))]
    optimal, single = (max(sorted(each), key=each.__getitem__) for each in (totals, likeliest))
    return {
        "optimal": labels.get(optimal, optimal),
        "map": labels.get(single, single),
        "probabilities": totals,
    }
