"""Training, against the fastest peer. The two take turns, each in a process of its own."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.shared.measuring import RUNS, figure, heading, row, spread
from tests.support.tables import peer_python

WORK = {
    "adaboost": "AdaBoost, 100 stumps, Adult",
    "c45": "Decision tree (`c45`), Adult",
    "id3": "Decision tree (`id3`), Adult",
    "naive_bayes": "Naive Bayes, Adult",
    "logistic": "Logistic regression, Adult",
    "knn": "kNN, predicting Adult's test file",
    "svm": "RBF SVM, 10,000 rows of Adult",
    "network": "Network, 100 units, 10 epochs, Adult",
    "kmeans": "k-means, 200,000 × 16, k = 16, 30 steps",
    "gaussian_mixture": "Gaussian mixture, 100,000 × 8, k = 8, 20 steps",
    "average": "Average linkage, 10,000 × 8",
    "ward": "Ward linkage, 10,000 × 8",
    "baum_welch": "Baum-Welch, 200,000 symbols, 8 states, 10 steps",
}
SHORTCUTS = {
    "selection": "Forward selection, Naive Bayes, 7 of 14 columns",
    "leave_one_out": "Leave-one-out, Naive Bayes, 2,000 rows",
}
"""Here we update one set of counts, where the peer fits afresh for every fold."""


def _run(side: subprocess.Popen[str]) -> list[float]:
    time.sleep(0.3)  # The other side's BLAS threads spin for a while after it has finished.
    print(file=side.stdin, flush=True)
    return list(map(float, side.stdout.readline().split()))


def _compare(name: str, title: str) -> float:
    """Print one row, and return the peer's time as a multiple of ours."""
    commands = (
        (sys.executable, "-m", "benchmarks.training.ours", name),
        (peer_python("scikit-learn"), "-m", "benchmarks.peers.training", name),
    )
    sides = [subprocess.Popen(each, stdin=-1, stdout=-1, text=True) for each in commands]
    time.sleep(4)
    cold, *warm = ([_run(side) for side in sides] for _ in range(RUNS + 1))
    for side in sides:
        side.communicate()
    ours, theirs = ([run[side][0] for run in warm] for side in (0, 1))
    ratio = median(theirs) / median(ours)
    results = [f"{result:.{4 if abs(result) < 1 else 0}f}" for _, result in cold]
    row(title, spread(ours), spread(theirs), f"{figure(ratio)}×", *results)
    return ratio


def main(folder: Path) -> None:
    wanted = os.environ.get("WORK", "").split() or WORK | SHORTCUTS
    for group in (WORK, SHORTCUTS):
        heading("Work", "Ours, s", "Peer, s", "Ratio", "Our result", "The peer's")
        ratios = [_compare(name, title) for name, title in group.items() if name in wanted]
        if ratios and group is WORK:
            print(f"\nThe median of the ratios is {median(ratios):.1f}×.")
