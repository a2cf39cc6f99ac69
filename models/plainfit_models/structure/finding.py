"""Finding the structure of a table's rows. Names and shapes propose, and a measurement decides."""

from dataclasses import dataclass, replace

import numpy as np

from plainfit_models.core.run import Run
from plainfit_models.core.splits import can_split_by_group_and_time
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation.series import FEWEST_MOMENTS, Series, find_series
from plainfit_models.evaluation.time_columns import Time, days, find_times
from plainfit_models.structure import optimism, vocabulary
from plainfit_models.structure.duplicates import duplicate_groups
from plainfit_models.structure.entities import Entity, find_entities, has_one_target_each

_FEWEST_SNAPSHOTS = 3
_MOST_MEASURED = 2
_LONGEST_EVENT_SPAN = 30 * 365


@dataclass(frozen=True)
class Structure:
    """What a true score has to respect. Independent rows have none of it."""

    time: Time = ()
    """The columns that order the rows, where a model will be asked about later ones."""
    keys: tuple[str, ...] | None = None
    """At regular moments, the columns that tell one moment's rows apart."""
    step: float | None = None
    """The days between regular moments."""
    is_series: bool = False
    """Whether the target is a number with a history long enough to forecast from."""
    entity: str | None = None
    """A column whose values have several rows each, where a model will be asked about new ones."""
    duplicates: int = 0
    """The rows that repeat another, unless chance explains them."""
    identifiers: tuple[str, ...] = ()
    """The columns whose values recur but only name someone or something, and are no features."""

    @property
    def series(self) -> Series | None:
        if not self.is_series or self.keys is None or self.step is None:
            return None
        return Series(self.time, self.keys, self.step)


def find_structure(table: Table, columns: Table, run: Run, by_time: bool = True) -> Structure:
    """`table` is what the model will learn from. `columns` has its rows with more columns.

    A column can bind rows together without being a feature. The answer does not depend on a seed.
    Without `by_time`, no column is taken for a time.
    """
    entities = find_entities(columns)
    named = tuple(entity.name for entity in entities if entity.is_named)
    if not table.schema.traits.is_supervised:
        return Structure(identifiers=named)
    if by_time and (regular := _at_regular_moments(table, columns, entities, run)):
        return regular
    table = table.select(table.columns.keys() - set(named))
    if len(table) < optimism.FEWEST_ROWS:
        return Structure(identifiers=named)
    found, copies = Structure(identifiers=named), duplicate_groups(table)
    if copies is not None:
        distinct = len(np.unique(copies))
        found = replace(found, duplicates=len(table) - distinct)
        # Any measurement recurs in copies, without naming an entity.
        entities = [e for e in entities if e.is_label or len(np.unique(e.groups)) < distinct / 2]
    entity = _leaking_entity(table, entities, run)
    if entity:
        labels = (entity.name,) if entity.is_label and not entity.is_named else ()
        found = replace(found, entity=entity.name, identifiers=named + labels)
    table = table.select(table.columns.keys() - set(found.identifiers))
    table = replace(table, groups=entity.groups if entity else copies)
    time = _leaking_time(table, columns, run) if by_time else ()
    if time and entity:
        if can_split_by_group_and_time(replace(table, order=order_of(columns, time))):
            return replace(found, time=time)
        if _is_about_new(table, entity):
            return found
        return replace(found, time=time, entity=None)
    return replace(found, time=time)


def order_of(table: Table, time: Time) -> Array:
    """Each row's moment. A row that has none comes first, and so is never tested."""
    moments = days(table, time)
    return np.nan_to_num(moments, nan=np.nanmin(moments))


def _at_regular_moments(
    table: Table, columns: Table, entities: list[Entity], run: Run
) -> Structure | None:
    """Time series, and snapshots of the same customers or other entities at regular moments."""
    columns = columns.select([n for n in columns.columns if not vocabulary.is_birth_date(n)])
    if not (series := find_series(columns, _FEWEST_SNAPSHOTS)):
        return None
    codes = series.codes(columns)
    is_long = np.median(np.bincount(codes)) >= FEWEST_MOMENTS
    other_features = table.without_exposure().columns.keys() - {*series.time, *series.keys}
    keys = [entity for entity in entities if entity.name in series.keys]
    if series.keys:
        are_subjects = bool(other_features) and any(_is_about_new(table, key) for key in keys)
        if are_subjects or has_one_target_each(table, codes):
            return None
    elif not is_long or (other_features and not _depends_on_time(table, columns, series, run)):
        return None
    are_people = bool(other_features) and any(map(vocabulary.names_people, series.keys))
    is_series = bool(table.schema.traits.answers_numbers and is_long and not are_people)
    names = [
        entity.name for entity in entities if entity.is_named and entity.name not in series.keys
    ]
    if other_features and not is_series:
        names += [key.name for key in keys if key.is_label]
    return Structure(series.time, series.keys, series.step, is_series, identifiers=tuple(names))


def _is_about_new(table: Table, entity: Entity) -> bool:
    """Whether a model is of use only for other entities, and not for these ones' later rows."""
    return vocabulary.names_subjects(entity.name) or has_one_target_each(table, entity.groups)


def _depends_on_time(table: Table, columns: Table, series: Series, run: Run) -> bool:
    """Whether rows that have a moment each are a series, and not independent rows with a date."""
    moments = order_of(columns, series.time)
    target = table.y[np.argsort(moments, kind="stable")]
    ranks = np.searchsorted(np.sort(target), target)
    centred = ranks - ranks.mean()
    for lag in {1, series.season_steps}:
        pairs = len(centred) - lag
        if pairs > 0 and centred[lag:] @ centred[:-lag] > 2.8 * centred.var() * pairs**0.5:
            return True
    return optimism.leaks_through_time(table, moments, run)


def _leaking_entity(table: Table, entities: list[Entity], run: Run) -> Entity | None:
    for entity in entities[:_MOST_MEASURED]:
        is_fixed = entity.is_named and has_one_target_each(table, entity.groups)
        if is_fixed or optimism.leaks_within_groups(table, entity.groups, run):
            return entity
    return None


def _leaking_time(table: Table, columns: Table, run: Run) -> Time:
    times = [time for time in find_times(columns) if _may_date_events(columns, time)]
    times.sort(key=lambda time: not _is_sorted(days(columns, time)))
    for time in times[:_MOST_MEASURED]:
        if optimism.leaks_through_time(table, order_of(columns, time), run):
            return time
    return ()


def _may_date_events(columns: Table, time: Time) -> bool:
    """Whether it may say when each row arose, so that new rows will be later ones.

    A birthday does not, although a model that has seen only the old is poor for the young.
    """
    moments, first = days(columns, time), time[0]
    is_date = any(c.name == first and c.type == "date" for c in columns.schema.features)
    is_lone_year = not is_date and len(time) == 1
    if is_lone_year or np.isnan(moments).mean() > 0.1 or vocabulary.is_birth_date(first):
        return False
    if _is_sorted(moments):
        return True
    span = np.nanmax(moments) - np.nanmin(moments)
    return bool(span < _LONGEST_EVENT_SPAN) and not vocabulary.is_lasting_date(first)


def _is_sorted(moments: Array) -> bool:
    """Whether the file is in this order, or its reverse, but for a few rows."""
    steps = np.diff(moments)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(min(rises, falls) < 0.1 * max(rises, falls))
