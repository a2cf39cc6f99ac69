"""What any release stored opens whole, and what a newer one stored is left alone."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import joblib
import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

import plainfit
from plainfit.settings import Settings
from plainfit.store import Store, migrations, tables
from plainfit_models import artifact, catalog
from plainfit_models.core.errors import Refusal
from plainfit_models.core.stored import Stored
from tests.golden.write import KEY, observed
from tests.support.marks import slow_but_for
from tests.support.servers import Server, ok

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/observed.json"))


def holds(now, then):
    """Whether `now` says all that `then` did. It may have more keys."""
    if isinstance(then, dict):
        return all(holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return all(holds(*pair) for pair in zip(now, then, strict=True))
    return now == (pytest.approx(then, abs=1e-9) if isinstance(then, float) else then)


@pytest.mark.parametrize(
    "release", slow_but_for(RELEASES[:1], RELEASES), ids=lambda path: path.name
)
def test_a_release_s_data_gives_what_it_gave(release, tmp_path):
    shutil.copytree(release / "data", tmp_path / "data")
    with Server(tmp_path) as server:
        ok(server.api.get("/models"), 401)
        server.api = server.client(KEY)
        now, then = observed(server), json.loads((release / "observed.json").read_text())
        assert [part for part in then if not holds(now[part], then[part])] == []
        assert all(
            server.describe(answer | {"name": name})["text"]
            for name, answer in then["answers"].items()
        )
        assert server.result(server.api.post("/models/c45/retrain"))["version"] == 3


@pytest.mark.parametrize(
    "path",
    [path for release in RELEASES for path in sorted(release.glob("*.plainfit"))],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_a_release_s_exported_file_answers_as_its_service_did(path):
    then = json.loads((path.parent / "observed.json").read_text())
    assert holds(plainfit.load(path).predict(then["rows"][:3]), then["answers"][path.stem])


def kinds_in(value):
    if type(value) is dict:
        return {value["kind"]}.union(*map(kinds_in, value["fields"].values()))
    if type(value) in (list, tuple):
        return set().union(*map(kinds_in, value))
    plain = type(value) in (str, int, float, bool, type(None))
    assert plain or (type(value) is np.ndarray and value.dtype.kind in "biuf"), type(value)
    return set()


def stored_models():
    files = [path for release in RELEASES for path in release.glob("data/blobs/*")]
    return [joblib.load(path) for path in files if path.read_bytes().startswith(b"\x80")]


def test_every_kind_of_model_answers_a_row_alone_as_among_others():
    """Requests that arrive together are predicted in one call, unless they hold sequences."""
    checked = set()
    for plain in stored_models():
        if "shared_encoder" in (kinds := kinds_in(plain["content"])):
            continue
        found = artifact.from_plain(plain)
        model, rows = found.model, found.sample
        if model.schema.traits.reads_sequences:
            continue
        together = model.predict(rows)
        for row in np.linspace(0, len(rows) - 1, 5).astype(int):
            alone = model.predict(rows.take(slice(row, row + 1)))
            for field in ("values", "probabilities", "scores"):
                if (own := getattr(alone, field)) is not None:
                    assert own[0] == pytest.approx(getattr(together, field)[row]), model.kind
        checked |= kinds
    assert checked >= {"autoregression", "calibrated", "ensemble", "text_linear", "transformed"}


def test_the_folders_hold_every_algorithm_and_kind_as_plain_data():
    kinds = set().union(*(kinds_in(model["content"]) for model in stored_models()))
    # An encoder is stored apart, and its model holds a reference to it.
    assert kinds >= Stored.kinds.keys() - {"sentence_encoder"} | {"shared_encoder"}
    answered = (
        json.loads((release / "observed.json").read_text())["answers"] for release in RELEASES
    )
    assert set().union(*answered) >= set(catalog.LEARNERS)


def test_a_newer_database_is_refused_and_left_untouched(tmp_path):
    records = shutil.copytree(RELEASES[0] / "data", tmp_path / "data") / "records.db"
    with closing(sqlite3.connect(records, isolation_level=None)) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '999'")
    before, done = records.read_bytes(), Server(tmp_path).command_line("serve")
    assert done.returncode == 1 and "newer plainfit (format 999)" in done.stderr
    assert records.read_bytes() == before


@pytest.mark.parametrize("newer", [0, 1])
def test_a_newer_model_is_refused(newer):
    content = {"kind": "dict" if newer else "forest_of_the_future", "fields": {}}
    with pytest.raises(Refusal, match="newer plainfit"):
        artifact.from_plain({"format": artifact.FORMAT + newer, "content": content})


def test_the_migrations_make_the_tables_that_the_code_uses(tmp_path):
    migrations.migrate(store := Store(Settings(data_dir=tmp_path)))
    with store.database.open() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
