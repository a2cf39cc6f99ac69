"""Each earlier release's own code beside this code. These tests need the repository's history."""

import json
import shutil
import subprocess

import pytest

from tests.golden.test_golden import RELEASES, holds
from tests.golden.write import KEY, observed
from tests.support import releases
from tests.support.servers import PLAINFIT, Server, environment, ok
from tests.support.stores import ExternalStores

pytestmark = [pytest.mark.exhaustive, pytest.mark.parametrize("release", releases.COMMITS)]


def test_what_it_stored_in_postgresql_and_s3_is_migrated_whole(tmp_path, release):
    old = [*releases.unpack(release, tmp_path / "source"), "-m", "plainfit"]
    golden = RELEASES[0].with_name(release)
    folder, backup = shutil.copytree(golden / "data", tmp_path / "golden"), tmp_path / "b.tar"
    subprocess.run([*old, "backup", backup], env=environment(data_dir=folder), check=True)
    with ExternalStores() as stores:
        server = Server(tmp_path / "new", **stores.fresh())
        subprocess.run([*old, "restore", backup], env=environment(**server.settings), check=True)
        with server:
            server.api = server.client(KEY)
            now, then = observed(server), json.loads((golden / "observed.json").read_text())
            assert [part for part in then if not holds(now[part], then[part])] == []
            assert ok(server.api.get("/models/c45/monitoring"))["columns"]
            assert server.result(server.api.post("/models/c45/retrain"))["version"] == 3


def test_its_client_passes_its_own_tests_against_this_server(tmp_path, release):
    python = releases.unpack(release, tmp_path)
    support = tmp_path / "tests" / "support" / "servers.py"
    this_server = ["env", "-u", "PYTHONPATH", *PLAINFIT]
    source = support.read_text()
    assert "program=PLAINFIT" in source
    support.write_text(source.replace("program=PLAINFIT", f"program={this_server}"))
    command = [*python, "-m", "pytest", "-q", "tests/clients/test_client.py"]
    subprocess.run(command, cwd=tmp_path, check=True)
