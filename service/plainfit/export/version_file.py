"""A version as one file: its model, its record, and its columns' recipes and bins."""

import math
from typing import IO, Any, NamedTuple

import orjson

from plainfit.monitoring.baselines import Baseline, fits
from plainfit.names import is_id, is_name
from plainfit.prediction.examples import example_row
from plainfit.prediction.model_cache import LoadedModel
from plainfit.records import Json, Version
from plainfit.rendering.text import description_text, verdict
from plainfit.store.migrations.old_records import with_asked
from plainfit.store.versions import StoredVersion
from plainfit.tabular.recipe import Reading
from plainfit.tabular.row_reader import RowReader
from plainfit.training.spec import TrainingRequest
from plainfit_models import catalog
from plainfit_models.artifact import Artifact, too_new
from plainfit_models.core.integrity import require
from plainfit_models.core.model import Model
from plainfit_models.export import model_file
from plainfit_models.export.field_types import check_types, conforms, hints


class VersionFile(NamedTuple):
    record: Version
    readings: dict[str, Reading]
    loaded: LoadedModel
    baseline: Baseline | None


def write(
    file: IO[bytes], version: StoredVersion, artifact: Artifact, baseline: Baseline | None = None
) -> None:
    """Aliases belong to the service that it leaves."""
    evaluation = _without_rows(version.record["evaluation"])
    record = {**version.record, "aliases": [], "evaluation": evaluation}
    manifest = {"version": record, "readings": version.readings, "baseline": baseline}
    model_file.write(file, artifact, manifest)


def _without_rows(evaluation: Json | None) -> Json | None:
    """Its lists of rows give their true targets, which whoever gets the file must not learn."""
    if evaluation is None:
        return None
    kept = {key: value for key, value in evaluation.items() if key != "residuals"}
    return kept | {key: [] for key in ("mistakes", "mislabelled") if key in kept}


def read(file: IO[bytes], most_bytes: float = math.inf) -> VersionFile:
    """A file that does not hold a whole version raises a `Refusal`."""
    artifact, manifest = model_file.read(file, most_bytes)
    with model_file.refusing("its record does not fit its model"):
        record, readings = _record(manifest["version"], artifact.model), manifest["readings"]
        require(conforms(readings, dict[str, Reading]), "its recipes have the wrong type")
        if (baseline := manifest.get("baseline")) is not None:
            require(conforms(baseline, Baseline), "its bins have the wrong type")
            require(fits(baseline, artifact.model), "its bins do not fit its columns")
        reader = RowReader(artifact.model.schema, readings, record["request"].get("sequence"))
        loaded = LoadedModel(artifact, reader, 0, record["name"], record["version"])
        # What the service shows of any version, it must be able to show of this one.
        shown = verdict(record["evaluation"]), description_text(artifact.model.describe())
        orjson.dumps([[[record, readings, baseline, shown, example_row(loaded)]]])
    return VersionFile(record, readings, loaded, baseline)


def _record(given: Any, model: Model) -> Version:
    require(conforms(given, Version), "its record has the wrong keys or types")
    known: Any = {key: value for key, value in given.items() if key in hints(Version)}
    record: Version = with_asked(known)
    require(is_name(record["name"]) and is_id(record["dataset"]), "its record has a bad name")
    if record["algorithm"] not in catalog.LEARNERS:
        raise too_new(f'its algorithm is "{record["algorithm"]}"')
    for body in (record["request"], record["asked"]):
        request = TrainingRequest.from_json(body)
        check_types(request, "request")
        check_types(request.evaluate, "request")
    features = [{"name": column.name, "type": column.type} for column in model.schema.features]
    expected = model.schema.task, features, list(model.labels) or None
    found = record["task"], record["features"], record["classes"]
    require(found == expected, "its record names other columns or classes than its model has")
    return record
