import json
import shutil
import subprocess
from dataclasses import fields

import pytest

from plainfit.settings import Settings
from tests.support.servers import environment
from tests.support.tables import ROOT, need


@pytest.mark.slow
@pytest.mark.parametrize(
    "file", ["compose.yaml", "compose.cluster.yaml", "deploy/compose.app.yaml"]
)
def test_a_compose_file_is_valid_and_names_real_settings(file):
    need(shutil.which("docker-compose"), "needs docker-compose")
    variables = environment(admin_key="a", predict_key="p", STORE_PASSWORD="s")
    command = ["docker-compose", "-f", ROOT / file, "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, env=variables))["services"].values()
    ours = [service for service in services if "build" in service]
    named = {name for each in ours for name in each["environment"] if "PLAINFIT" in name}
    assert named and named <= {f"PLAINFIT_{each.name.upper()}" for each in fields(Settings)}
    assert {each["build"]["context"] for each in ours} == {str(ROOT)}
