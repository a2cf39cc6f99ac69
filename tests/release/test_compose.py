import json
import shutil
import subprocess
from dataclasses import fields

import pytest

from plainfit.settings import Settings
from tests.support.servers import environment
from tests.support.tables import ROOT, need


def configuration(file):
    need(shutil.which("docker-compose"), "needs docker-compose")
    variables = environment(admin_key="a", predict_key="p", STORE_PASSWORD="s")
    command = ["docker-compose", "-f", ROOT / file, "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, env=variables))


@pytest.mark.slow
@pytest.mark.parametrize(
    "file", ["compose.yaml", "compose.cluster.yaml", "deploy/compose.app.yaml"]
)
def test_a_compose_file_is_valid_and_names_real_settings(file):
    services = configuration(file)["services"].values()
    ours = [service for service in services if "build" in service]
    named = {name for each in ours for name in each.get("environment", ()) if "PLAINFIT" in name}
    assert named and named <= {f"PLAINFIT_{each.name.upper()}" for each in fields(Settings)}
    assert {each["build"]["context"] for each in ours} == {str(ROOT)}


@pytest.mark.slow
def test_only_the_trainers_can_reach_dask():
    found = configuration("compose.cluster.yaml")
    services, dask = found["services"], {"dask-scheduler", "dask-worker"}
    assert found["networks"]["dask"]["internal"]
    assert {name for name in services if "dask" in services[name]["networks"]} == dask | {"worker"}
    assert services["worker"]["environment"]["PLAINFIT_DASK_URL"] == "tcp://dask-scheduler:8786"
    for service in map(services.get, dask):
        assert "build" in service and "ports" not in service and [*service["networks"]] == ["dask"]
        assert all(name.startswith("DASK_") for name in service.get("environment", ()))
