"""Finds the datasets that pages list or offer, and the versions that were trained on them."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import dropwhile

from plainfit.errors import Problem
from plainfit.records import Dataset, Json, Version
from plainfit.registry import datasets
from plainfit.store import datasets as dataset_records
from plainfit.store import versions
from plainfit.store.database import Window
from plainfit.web.context import store
from plainfit.web.ui import reading, words

MOST_COLUMNS = 200
"""The most columns that a page lists."""
_MOST_OFFERED = 100


def if_kept(id: str) -> Dataset | None:
    with suppress(Problem):
        return datasets.find(store(), id).record
    return None


def history(name: str) -> list[Dataset]:
    """Every dataset of this name, newest first. Each correction or added file makes one."""
    with store().database.open() as connection:
        return dataset_records.of_name(connection, name)


def newest(window: Window) -> Json:
    """A page of datasets that has each name once."""
    with store().database.open() as connection:
        return dataset_records.newest_of_each_name(connection, window)


def choices(with_columns: Collection[str] = (), also: Iterable[str] = ()) -> dict[str, str]:
    """Captions by id, of the datasets that have these columns: each name's newest, and `also`."""
    found = [*newest(Window(_MOST_OFFERED))["items"], *filter(None, map(if_kept, also))]
    return {each["id"]: caption(each) for each in found if _has_columns(each, with_columns)}


def _has_columns(dataset: Dataset, names: Iterable[str]) -> bool:
    own = {column["name"].casefold() for column in dataset["columns"]}
    return all(name.casefold() in own for name in names)


def _can_retrain(version: Version, dataset: Dataset) -> bool:
    features = [feature["name"] for feature in version["features"]]
    return _has_columns(dataset, filter(None, [*features, version["target"]]))


def newest_for(version: Version) -> Dataset | None:
    """The newest dataset of the name that it was trained on, unless that is another table."""
    if not (source := if_kept(version["dataset"])):
        return None
    latest = datasets.find(store(), source["name"]).record
    return latest if _can_retrain(version, latest) else source


def trained_on(some: Iterable[Dataset]) -> list[Version]:
    with store().database.open() as connection:
        return versions.trained_on(connection, *(each["id"] for each in some))


def trained_earlier(dataset: Dataset, named: list[Dataset]) -> list[Version]:
    """For each model that has learned only from older datasets of this name, its last version."""
    older = list(dropwhile(lambda each: each["id"] != dataset["id"], named))[1:]
    older_ids = {each["id"] for each in older}
    last = {version["name"]: version for version in trained_on(named)}
    return [v for v in last.values() if v["dataset"] in older_ids and _can_retrain(v, dataset)]


def caption(dataset: Dataset) -> str:
    size, made = words.counted(dataset["row_count"], "row"), words.moment(dataset["created_at"])
    return " · ".join([dataset["name"], size, *reading.corrections(dataset), made])


def column_names(dataset: Dataset) -> list[str]:
    return [column["name"] for column in dataset["columns"]]
