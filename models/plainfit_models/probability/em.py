"""The one expectation-maximisation (EM) loop (Dempster, Laird and Rubin, 1977)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from plainfit_models.core import descriptions
from plainfit_models.core.learner import Learner
from plainfit_models.core.params import param
from plainfit_models.core.run import Run

Parameters = TypeVar("Parameters")


class EMSteps(ABC, Generic[Parameters]):
    """The E and M steps that improve an estimate of a model's parameters on some rows."""

    weight: float

    @abstractmethod
    def start(self, restart: int, run: Run) -> Parameters: ...

    @abstractmethod
    def expect(self, current: Parameters) -> tuple[float, Any]:
        """The E step: the log-likelihood, and what is expected of the hidden values."""

    @abstractmethod
    def maximise(self, current: Parameters, expected: Any) -> Parameters:
        """The M step."""

    @abstractmethod
    def working(self, current: Parameters) -> dict[str, Any]:
        """The parameters and the E step's figures, for a full trace."""


@dataclass
class EMRun(Generic[Parameters]):
    """One run of EM, with the log-likelihood of the start and after each step.

    It keeps every iterate only under a full trace.
    """

    iterates: list[Parameters]
    history: list[float]
    settled: bool = False

    def trace(self, method: EMSteps[Parameters], run: Run) -> None:
        for step, likelihood in enumerate(self.history):
            working = method.working(self.iterates[step]) if run.full_trace else {}
            run.trace(step=step, log_likelihood=likelihood, **working)
        if not self.settled and len(self.history) > 1:
            detail = "The log-likelihood was still rising at the last of max_iterations."
            run.warn({"code": "not_converged", "detail": detail})


def likelihood_curve(history: list[float]) -> descriptions.Curve:
    series, steps = {"log-likelihood": history}, range(len(history))
    return descriptions.curve("Log-likelihood", "iteration", "log-likelihood", series, steps)


@dataclass(frozen=True)
class EMLearner(Learner):
    """The parameters of the loop, for the learners that use it."""

    restarts: int = param(
        5, minimum=1, maximum=1000, help="Runs from different starts. The likeliest is kept."
    )
    max_iterations: int = param(300, minimum=0, maximum=100_000, help="EM steps in a run, at most.")
    tolerance: float = param(
        1e-7, minimum=0, help="Stop when the log-likelihood of a row rises by less than this."
    )

    def run_em(self, method: EMSteps[Parameters], given: bool, run: Run) -> EMRun[Parameters]:
        """Run EM from each restart, or once from a `given` start, and return the likeliest run.

        On many rows, all but the best stop early.
        """
        restarts = 1 if given else self.restarts
        trial = min(self.max_iterations, 20) if method.weight > 20_000 and restarts > 1 else None
        share = 1 if trial is None else 0.5

        def attempt(restart: int) -> EMRun[Parameters]:
            part = run.part(share * restart / restarts, share * (restart + 1) / restarts)
            start = EMRun([method.start(restart, run)], [])
            return self._continue(method, start, trial or self.max_iterations, part)

        best = max(map(attempt, range(restarts)), key=lambda each: each.history[-1])
        if trial is None or best.settled:
            return best
        best.history.pop()
        return self._continue(method, best, self.max_iterations, run.part(share, 1))

    def _continue(
        self, method: EMSteps[Parameters], so_far: EMRun[Parameters], steps: int, run: Run
    ) -> EMRun[Parameters]:
        """Continue a run until it converges or has taken `steps` steps.

        Smoothing can make a step lose likelihood: the run then ends before that step.
        """
        iterates, history = so_far.iterates, so_far.history
        likelihood, expected = method.expect(iterates[-1])
        history.append(likelihood)
        while len(history) <= steps and not so_far.settled:
            run.progress(len(history) / (steps + 1), f"EM step {len(history)}")
            improved = method.maximise(iterates[-1], expected)
            likelihood, expected = method.expect(improved)
            rising = likelihood - history[-1] > self.tolerance * method.weight
            so_far.settled = not rising
            if likelihood >= history[-1]:
                if not run.full_trace:
                    iterates.clear()
                iterates.append(improved)
                history.append(likelihood)
        return so_far
