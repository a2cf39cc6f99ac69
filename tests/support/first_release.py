"""Release 1.0's own code, from the repository's history."""

import subprocess
import sys

from tests.support.tables import ROOT

COMMIT = "c95f930"


def unpack(folder):
    """Returns the command that runs that release's Python."""
    folder.mkdir(exist_ok=True)
    source = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
    subprocess.run(["tar", "x", "-C", folder], input=source, check=True)
    return ["env", f"PYTHONPATH={folder / 'models'}:{folder / 'service'}", sys.executable]
