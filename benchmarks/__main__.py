import argparse
import os
import platform
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

SUBJECTS = {
    "serving": "serving monitoring release sharing starting fairness soak",
    "training": "training boosting growth scale cluster",
    "datasets": "files scoring databases",
    "quality": "accuracy structure limits text forecasting decisions outliers weka",
}
SECTIONS = {
    section: f"benchmarks.{subject}.{section}"
    for subject, sections in SUBJECTS.items()
    for section in sections.split()
}

parser = argparse.ArgumentParser(description="Run on a quiet Linux machine that has wrk.")
parser.add_argument("sections", nargs="*", help=f"By default all of {', '.join(SECTIONS)}.")
chosen = parser.parse_args().sections or SECTIONS
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}", end="")
print("".join(f", {name} {version(name)}" for name in ("numpy", "numba", "flask", "gunicorn")))
for section in chosen:
    print(f"\n## {section}\n", flush=True)
    with TemporaryDirectory() as folder:
        import_module(SECTIONS[section]).main(Path(folder))
