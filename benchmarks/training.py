"""Training, against the fastest peer. The two take turns, each in a process of its own."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks.measuring import RUNS, figure, heading, row, spread
from tests.support.tables import peer_python

WORK = {
    "adaboost": ("AdaBoost, 100 stumps, Adult", 20),
    "c45": ("Decision tree (`c45`), Adult", 2),
    "id3": ("Decision tree (`id3`), Adult", 2),
    "naive_bayes": ("Naive Bayes, Adult", 2),
    "logistic": ("Logistic regression, Adult", 2),
    "knn": ("kNN, predicting Adult's test file", 1),
    "svm": ("RBF SVM, 10,000 rows of Adult", 1.5),
    "network": ("Network, 100 units, 10 epochs, Adult", 1.5),
    "kmeans": ("k-means, 200,000 × 16, k = 16, 30 steps", 1),
    "gaussian_mixture": ("Gaussian mixture, 100,000 × 8, k = 8, 20 steps", 6),
    "average": ("Average linkage, 10,000 × 8", 1),
    "ward": ("Ward linkage, 10,000 × 8", 1),
    "baum_welch": ("Baum-Welch, 200,000 symbols, 8 states, 10 steps", 2.5),
    "selection": ("Forward selection, Naive Bayes, 7 of 14 columns", 20),
    "leave_one_out": ("Leave-one-out, Naive Bayes, 2,000 rows", 1000),
}


def _run(side: subprocess.Popen[str]) -> list[float]:
    time.sleep(0.3)  # The other side's BLAS threads spin for a while after it has finished.
    print(file=side.stdin, flush=True)
    return list(map(float, side.stdout.readline().split()))


def main(folder: Path) -> None:
    programs = (
        (sys.executable, "benchmarks.ours"),
        (peer_python("scikit-learn"), "benchmarks.peers.training"),
    )
    heading("Work", "Ours, s", "First run", "Peer, s", "Ratio", "Target", "Ours, result", "Peer's")
    ratios = []
    for name in os.environ.get("WORK", "").split() or WORK:
        sides = [
            subprocess.Popen([p, "-m", m, name], stdin=-1, stdout=-1, text=True)
            for p, m in programs
        ]
        time.sleep(4)
        cold, *warm = ([_run(side) for side in sides] for _ in range(RUNS + 1))
        for side in sides:
            side.communicate()
        ours, theirs = ([run[side][0] for run in warm] for side in (0, 1))
        ratios.append(median(theirs) / median(ours))
        (title, target), results = WORK[name], [f"{r:.{4 if abs(r) < 1 else 0}f}" for _, r in cold]
        row(
            title,
            spread(ours),
            cold[0][0],
            spread(theirs),
            f"{figure(ratios[-1])}×",
            f"{target:,}×",
            *results,
        )
    print(f"\nThe geometric mean of the ratios is {geometric_mean(ratios):.1f}×.")
