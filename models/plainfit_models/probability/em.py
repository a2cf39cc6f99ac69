"""The one EM loop (Dempster, Laird and Rubin, 1977)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from plainfit_models.core import descriptions
from plainfit_models.core.learner import Learner
from plainfit_models.core.params import param
from plainfit_models.core.run import Run

Guess = TypeVar("Guess")


class Problem(ABC, Generic[Guess]):
    """Some rows, and the two steps that improve a guess at the parameters behind them."""

    weight: float

    @abstractmethod
    def start(self, restart: int, run: Run) -> Guess: ...

    @abstractmethod
    def expect(self, guess: Guess) -> tuple[float, Any]:
        """The E step: the log-likelihood, and what is expected of the hidden values."""

    @abstractmethod
    def maximise(self, guess: Guess, expected: Any) -> Guess:
        """The M step."""

    @abstractmethod
    def working(self, guess: Guess) -> dict[str, Any]:
        """The parameters and the E step's figures, for a full trace."""


@dataclass
class Climb(Generic[Guess]):
    """The log-likelihood of the start and after each step; under a full trace, every guess."""

    guesses: list[Guess]
    history: list[float]
    settled: bool = False

    def trace(self, problem: Problem[Guess], run: Run) -> None:
        for step, likelihood in enumerate(self.history):
            working = problem.working(self.guesses[step]) if run.full_trace else {}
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

    restarts: int = param(5, minimum=1, maximum=1000, help="Runs; the likeliest wins.")
    max_iterations: int = param(300, minimum=0, maximum=100_000, help="EM steps in a run, at most.")
    tolerance: float = param(
        1e-7, minimum=0, help="Stop when the log-likelihood of a row rises by less than this."
    )

    def climb(self, problem: Problem[Guess], given: bool, run: Run) -> Climb[Guess]:
        """The best run; a `given` start makes one. On many rows all but the best stop early."""
        restarts = 1 if given else self.restarts
        trial = min(self.max_iterations, 20) if problem.weight > 20_000 and restarts > 1 else None
        share = 1 if trial is None else 0.5

        def attempt(restart: int) -> Climb[Guess]:
            part = run.part(share * restart / restarts, share * (restart + 1) / restarts)
            start = Climb([problem.start(restart, run)], [])
            return self._continue(problem, start, trial or self.max_iterations, part)

        best = max(map(attempt, range(restarts)), key=lambda climb: climb.history[-1])
        if trial is None or best.settled:
            return best
        best.history.pop()
        return self._continue(problem, best, self.max_iterations, run.part(share, 1))

    def _continue(
        self, problem: Problem[Guess], climb: Climb[Guess], steps: int, run: Run
    ) -> Climb[Guess]:
        """Smoothing can make a step lose likelihood: the run then ends before that step."""
        guesses, history = climb.guesses, climb.history
        likelihood, expected = problem.expect(guesses[-1])
        history.append(likelihood)
        while len(history) <= steps and not climb.settled:
            run.progress(len(history) / (steps + 1), f"EM step {len(history)}")
            guess = problem.maximise(guesses[-1], expected)
            likelihood, expected = problem.expect(guess)
            climb.settled = not likelihood - history[-1] > self.tolerance * problem.weight
            if likelihood >= history[-1]:
                guesses[len(guesses) if run.full_trace else 0 :] = [guess]
                history.append(likelihood)
        return climb
