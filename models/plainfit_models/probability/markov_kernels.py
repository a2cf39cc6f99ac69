"""The recursions of a hidden Markov model. Sequence s is the rows from `offsets[s]`."""

import numpy as np

from plainfit_models.core.compiler import Array, kernel, summing_kernel


@summing_kernel
def forward(
    start: Array, transitions: Array, emitted: Array, offsets: Array
) -> tuple[Array, Array]:
    """α, scaled to add up to 1 at each step, and the scales, whose product is P(sequence).

    `emitted` is overwritten with what each state is reached by: Σᵢ αₜ₋₁(i)·aᵢⱼ.
    """
    alphas, scales = np.empty_like(emitted), np.empty(len(emitted))
    states, into = len(start), transitions.T.copy()
    for s in range(len(offsets) - 1):
        for t in range(offsets[s], offsets[s + 1]):
            total, first = 0.0, t == offsets[s]
            for j in range(states):
                reached = start[j] if first else 0.0
                for i in range(0 if first else states):
                    reached += alphas[t - 1, i] * into[j, i]
                alphas[t, j], emitted[t, j] = reached * emitted[t, j], reached
                total += alphas[t, j]
            scales[t] = total
            for j in range(states):
                alphas[t, j] /= total
    return alphas, scales


@summing_kernel
def backward(
    transitions: Array, alphas: Array, reached: Array, offsets: Array, weights: Array
) -> Array:
    """Turn α into the posteriors γ in place, and return the expected count of each transition.

    ξₜ(i, j) = αₜ(i)·aᵢⱼ·γₜ₊₁(j) / Σₖ αₜ(k)·aₖⱼ, which needs no β and so cannot overflow.
    """
    states = len(transitions)
    counts, ratios = np.zeros_like(transitions), np.empty(states)
    for s in range(len(offsets) - 1):
        for t in range(offsets[s + 1] - 2, offsets[s] - 1, -1):
            for j in range(states):
                ratios[j] = alphas[t + 1, j] / max(reached[t + 1, j], 1e-300)
            for i in range(states):
                posterior, alpha, weight = 0.0, alphas[t, i], weights[t + 1]
                for j in range(states):
                    share = alpha * transitions[i, j] * ratios[j]
                    counts[i, j] += weight * share
                    posterior += share
                alphas[t, i] = posterior
    return counts


@kernel
def viterbi(
    start: Array, transitions: Array, emitted: Array, offsets: Array
) -> tuple[Array, Array]:
    """From logs: the likeliest path, and δ, the log probability of the best path to each state."""
    states = len(start)
    deltas, path = emitted.copy(), np.empty(len(emitted), dtype=np.int64)
    for s in range(len(offsets) - 1):
        first, last = offsets[s], offsets[s + 1] - 1
        for j in range(states):
            deltas[first, j] += start[j]
        for t in range(first + 1, last + 1):
            for j in range(states):
                best = -np.inf
                for i in range(states):
                    best = max(best, deltas[t - 1, i] + transitions[i, j])
                deltas[t, j] += best
        path[last] = deltas[last].argmax()
        for t in range(last - 1, first - 1, -1):
            path[t] = (deltas[t] + transitions[:, path[t + 1]]).argmax()
    return path, deltas


@kernel
def take_peaks(logs: Array) -> Array:
    """Subtract each row's largest in place, and return them. Nothing is left below −300."""
    peaks = np.empty(len(logs))
    for t in range(len(logs)):
        peak = logs[t, 0]
        for j in range(logs.shape[1]):
            peak = max(peak, logs[t, j])
        for j in range(logs.shape[1]):
            logs[t, j] = max(logs[t, j] - peak, -300.0)
        peaks[t] = peak
    return peaks
