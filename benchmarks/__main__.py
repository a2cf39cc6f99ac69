"""Runs sections, each in a process of its own, so that none leaves anything to the next."""

import argparse
import multiprocessing
import os
import platform
import sys
import time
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


def run(section: str) -> None:
    with TemporaryDirectory() as folder:
        import_module(SECTIONS[section]).main(Path(folder))


def succeeds(section: str) -> bool:
    print(f"\n## {section}\n", flush=True)
    started = time.monotonic()
    process = multiprocessing.get_context("fork").Process(target=run, args=[section])
    process.start()
    process.join()
    ending = "failed after" if process.exitcode else "took"
    print(f"\n`{section}` {ending} {(time.monotonic() - started) / 60:.1f} minutes.", flush=True)
    return not process.exitcode


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Run on a quiet Linux machine that has wrk.",
        epilog="RUNS=1 measures each thing once, and SCALE=0.1 shrinks the largest tables.",
    )
    parser.add_argument("sections", nargs="*", help=f"By default all of {', '.join(SECTIONS)}.")
    sections = parser.parse_args().sections or SECTIONS
    if unknown := [section for section in sections if section not in SECTIONS]:
        parser.error(f"there is no section {', '.join(unknown)}")
    machine = f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"
    libraries = ("numpy", "numba", "flask", "gunicorn", "uvicorn")
    print(machine, *(f"{name} {version(name)}" for name in libraries), sep=", ")
    if failed := [section for section in sections if not succeeds(section)]:
        sys.exit(f"Failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
