"""A file of rows to predict."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from plainfit.errors import Problem
from plainfit.prediction.model_cache import LoadedModel
from plainfit.settings import Settings
from plainfit.tabular import reader_process
from plainfit.tabular.formats.unpacking import unpack
from plainfit.tabular.options import ReadOptions
from plainfit_models.core.errors import DataWarning


def read_columns(
    loaded: LoadedModel, path: Path, options: ReadOptions, settings: Settings
) -> tuple[dict[str, list[str]], list[DataWarning]]:
    """A sent file's columns as text, by the reader that uploads go through."""
    limits = replace(settings, max_unpacked_bytes=settings.max_prediction_bytes)
    path, binary = unpack(path, path.parent, limits)
    if binary == "parquet":
        detail = "To predict a Parquet file, upload it and POST /predictions."
        raise Problem(415, "unsupported_format", detail)
    expected = list(loaded.reader.readers)
    # A small workbook can need gigabytes, so it is not opened in this process.
    read = partial(reader_process.run, "columns") if binary else reader_process.columns
    columns, warnings = read(limits, source=str(path), options=asdict(options), expected=expected)
    return columns, warnings
