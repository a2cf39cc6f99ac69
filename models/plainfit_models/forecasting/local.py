"""What the methods that fit each series on its own share.

Each ends with a level, a damped slope and a seasonal pattern, so one formula forecasts for all:
ŷ(T + h) = level + (φ + φ² + … + φʰ)·slope, plus or times the seasonal term of period T + h.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from plainfit_models.core.descriptions import LONGEST, Description, cut, listing
from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.params import param
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Value
from plainfit_models.core.table import Array
from plainfit_models.forecasting.method import Member, Method
from plainfit_models.forecasting.panel import Panel, Query

_LEAST_PERIODS_READ, _SEASONS_READ = 500, 8
_LEAST_WINDOW = 3
_VALUES_A_BATCH = 10_000


class Components(NamedTuple):
    """Each series' state at its end. `seasonal[i, 0]` is for the period after that.

    `estimates` has, for each of the method's parameters, the value that each series was given.
    """

    level: Array
    slope: Array
    damping: Array
    seasonal: Array
    is_multiplicative: Array
    estimates: dict[str, Array]

    @classmethod
    def flat(cls, level: Array, estimates: dict[str, Array]) -> "Components":
        zeros = np.zeros(len(level))
        return cls(level, zeros, zeros + 1, zeros[:, None], zeros > 0, estimates)


@dataclass(frozen=True)
class LocalMethod(Method):
    """It reads a series' latest 500 periods, or eight seasons if those are more."""

    by_name: ClassVar[dict[str, type["LocalMethod"]]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" in vars(cls):
            LocalMethod.by_name[cls.name] = cls

    @abstractmethod
    def components(self, panel: Panel) -> Components: ...

    def working(self, panel: Panel) -> list[dict[str, Any]]:
        """For a full trace: the method's figures at each period of a panel's only series."""
        return [{} for _ in panel.values]

    def season_of(self, panel: Panel) -> int:
        return panel.layout.calendar.season

    def learn(self, panel: Panel, run: Run) -> "LocalMember":
        panel = panel.tail(max(_LEAST_PERIODS_READ, _SEASONS_READ * self.season_of(panel)))
        count = min(len(panel), len(panel.values) // _VALUES_A_BATCH + 1)
        batches = np.array_split(np.arange(len(panel)), count)
        parts = run.each(lambda series, _: self.components(panel.take(series)), batches, "batch")
        *states, estimates = zip(*parts, strict=True)
        member = LocalMember(
            self.name,
            self.spec()["params"],
            {name: np.concatenate([each[name] for each in estimates]) for name in estimates[0]},
            *map(np.concatenate, states),
        )
        self._trace(member, panel, run)
        return member

    def _trace(self, member: "LocalMember", panel: Panel, run: Run) -> None:
        for series in range(min(len(panel), LONGEST)):
            if not run.full_trace:
                run.trace(series=panel.name(series), **member.figures(series))
                continue
            alone = panel.take(np.array([series]))
            for t, figures in enumerate(self.working(alone)):
                shown = {name: _shown(x) for name, x in ({"y": alone.values[t]} | figures).items()}
                run.trace(series=panel.name(series), t=t + 1, **shown)


@dataclass(frozen=True)
class SeasonalMethod(LocalMethod):
    """A local method that has a seasonal pattern."""

    season: int | None = param(
        None,
        minimum=1,
        maximum=2000,
        help="The periods in a season. By default a day of hours, a week of days, or a year.",
    )

    def season_of(self, panel: Panel) -> int:
        return self.season or super().season_of(panel)


@dataclass(frozen=True, eq=False)
class LocalMember(Member, kind="local_forecasts"):
    """The `Components` that the method `algorithm` found, for each series of the model's panel."""

    algorithm: str
    params: dict[str, Any]
    estimates: dict[str, Array]
    level: Array
    slope: Array
    damping: Array
    seasonal: Array
    is_multiplicative: Array

    @property
    def method(self) -> LocalMethod:
        return LocalMethod.by_name[self.algorithm]().with_params(self.params)

    def moved_to(self, panel: Panel) -> "LocalMember":
        return self.method.learn(panel, Run())

    def take(self, series: Array) -> Self:
        states = ("level", "slope", "damping", "seasonal", "is_multiplicative")
        estimates = {name: cells[series] for name, cells in self.estimates.items()}
        return replace(self, estimates=estimates, **{n: getattr(self, n)[series] for n in states})

    def predict(self, panel: Panel, query: Query) -> Array:
        """Earlier states are not kept, so a past period's trend is the mean of those before it."""
        series = query.series
        steps = query.periods - panel.ends[series]
        trend = self.level[series] + self.slope[series] * _damped(self.damping[series], steps)
        if (has_passed := steps < 1).any():
            length = max(self.seasonal.shape[1], _LEAST_WINDOW)
            before = panel.window_means(series, query.periods - length, length)
            trend = np.where(has_passed, before, trend)
        seasonal = self.seasonal[series, (steps - 1) % self.seasonal.shape[1]]
        multiplies = self.is_multiplicative[series]
        return np.asarray(np.where(multiplies, trend * seasonal, trend + seasonal))

    def fits(self, panel: Panel) -> bool:
        return len(self.level) == len(panel)

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        count = len(checks.numbers("level", ANY_LENGTH))
        checks.numbers("slope", count)
        checks.non_negative("damping", count)
        checks.require(checks.numbers("seasonal", count, ANY_LENGTH).size, "seasonal")
        checks.of_type("is_multiplicative", np.bool_, count)
        checks.require(all(len(each) == count for each in self.estimates.values()), "estimates")
        checks.require(self.method, "params")

    def figures(self, series: int) -> dict[str, Value | None]:
        columns = self.estimates | {"level": self.level, "slope": self.slope}
        return {name: _shown(column[series]) for name, column in columns.items()}

    def describe(self, panel: Panel) -> Description:
        shown = range(min(len(panel), LONGEST))
        rows = [[panel.name(series), *self.figures(series).values()] for series in shown]
        title = cut(f"Each series by {self.algorithm}", len(panel))
        return {self.algorithm: listing(title, ["series", *self.figures(0)], rows)}


def _damped(damping: Array, steps: Array) -> Array:
    """φ + φ² + … + φʰ."""
    is_damped, steps = damping < 1, np.maximum(steps, 0)
    sums = damping * (1 - damping**steps) / np.where(is_damped, 1 - damping, 1)
    return np.where(is_damped, sums, steps)


def _shown(cell: Any) -> Value | None:
    if isinstance(cell, str):
        return cell
    return None if np.isnan(cell) else float(cell)


def or_nan(parameter: float | None) -> float:
    """A parameter as a kernel takes it: NaN if it is to be estimated."""
    return np.nan if parameter is None else float(parameter)
