"""Earlier releases' own code, from the repository's history."""

import subprocess
import sys

from tests.support.tables import ROOT

COMMITS = {"1.0": "c95f930", "1.1": "b17486f"}


def unpack(release, folder):
    """Returns the command that runs that release's Python."""
    folder.mkdir(exist_ok=True)
    source = subprocess.check_output(["git", "archive", COMMITS[release]], cwd=ROOT)
    subprocess.run(["tar", "x", "-C", folder], input=source, check=True)
    return ["env", f"PYTHONPATH={folder / 'models'}:{folder / 'service'}", sys.executable]
