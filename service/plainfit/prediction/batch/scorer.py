"""Scoring one piece of a dataset or a file. It needs no store, so another machine can do it."""

import csv
import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from plainfit.datasets import dataset_rows
from plainfit.datasets.profile import Profile
from plainfit.datasets.storage import StoredRows
from plainfit.prediction import replies
from plainfit.prediction.answers import Answers, add_warnings
from plainfit.prediction.model_cache import LoadedModel
from plainfit.prediction.options import Options
from plainfit.prediction.predictor import Caller, Predictor
from plainfit.settings import Settings
from plainfit.tabular.raw_table import Columns
from plainfit.tabular.row_reader import RowReader
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.run import Run

_SQL_TYPES: dict[type, str] = {str: "VARCHAR", bool: "BOOLEAN"}
_NO_ROW_LIMIT = Settings(max_prediction_rows=sys.maxsize)


class PackedRows(NamedTuple):
    """Some of a dataset's rows as a Parquet file, which is far quicker to make than their lists."""

    parquet: bytes
    columns: list[Profile]

    def chunks(self, reader: RowReader) -> Iterator[Columns]:
        with TemporaryDirectory() as folder:
            (path := Path(folder) / "rows.parquet").write_bytes(self.parquet)
            with StoredRows(path, self.columns, Path(folder), threads=1) as stored:
                yield from map(Columns, dataset_rows.chunks(stored, list(stored.profiles), reader))


Piece = Columns | PackedRows


class ScoredPiece(NamedTuple):
    """`added` has the new columns' SQL types. No line of `csv` has over `longest` characters."""

    added: dict[str, str]
    csv: bytes
    longest: int
    row_count: int
    warnings: list[DataWarning]


@dataclass(frozen=True)
class Scorer:
    """The new columns must not take the `names` of the rows' own.

    With `keeps_cells`, each line starts with the cells that were sent.
    """

    loaded: LoadedModel
    options: Options
    names: Sequence[str]
    prefix: str
    keeps_cells: bool

    def seconds(self, rows: int) -> float:
        return self.loaded.cost.seconds(rows, "reasons" if self.options.reasons else "answers")

    def score(self, piece: Piece, run: Run) -> ScoredPiece:
        text, warnings, count, longest = io.StringIO(), list[DataWarning](), 0, 0
        writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
        chunks = piece.chunks(self.loaded.reader) if isinstance(piece, PackedRows) else [piece]
        for chunk in chunks:
            run.interrupt()
            with closing(Caller("train")) as caller:
                answers = Predictor(_NO_ROW_LIMIT).predict(self.loaded, chunk, self.options, caller)
            added = self._added(answers)
            lines = replies.as_lines(chunk.values if self.keeps_cells else {}, answers)
            longest = max(longest, *map(writer.writerow, lines))
            add_warnings(warnings, answers.warnings, count)
            count += len(chunk)
        return ScoredPiece(
            added, text.getvalue().encode(errors="replace"), longest, count, warnings
        )

    def _added(self, answers: Answers) -> dict[str, str]:
        label = self.loaded.labels[0] if self.loaded.labels else 0.0
        names = answers.column_names(self.names, self.prefix)
        types = zip(names, [type(label), *answers.extra_types()], strict=True)
        return {name: _SQL_TYPES.get(kind, "DOUBLE") for name, kind in types}
