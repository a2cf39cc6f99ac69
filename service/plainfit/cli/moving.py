"""Commands that take a model out of a service as a file, and bring one in."""

import io
import json
import os
import shutil
import subprocess
import zipfile
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from typer import Argument, Option

from plainfit.cli.arguments import Key, Model, Url, connect
from plainfit.cli.printing import AsJson, say, show, warn

app = typer.Typer()


class Format(StrEnum):
    plainfit = "plainfit"
    onnx = "onnx"
    html = "html"
    pdf = "pdf"


_DOCUMENTS = {"csv", "doc", "docx", "json", "md", "odt", "png", "pptx", "svg", "txt", "xls", "xlsx"}
"""Endings that promise something other than a model's file."""
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome", "microsoft-edge", "msedge")


@app.command("export")
def export_model(
    model: Model,
    output: Annotated[
        Path | None, Option(help="The file to write. By default <name>-<version>.<format>.")
    ] = None,
    format: Annotated[
        Format | None,
        Option(help="html and pdf are the report. By default the output's ending, or plainfit."),
    ] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Save a model as one file to import or to run elsewhere, or save its report."""
    format, client = format or _format_of(output), connect(url, key)
    version = client.model(model)
    if format in (Format.html, Format.pdf):
        page = client.report(version).encode()
        content = _printed(page) if format == Format.pdf else page
    else:
        content = client.export_model(version, format.value)
    output = output or Path(f"{version['name']}-{version['version']}.{format}")
    output.write_bytes(content)
    holds_rows = format == Format.plainfit and _holds_training_rows(content)
    if holds_rows:
        warn([{"detail": "The file holds training rows, which this model needs to predict."}])
    saved = {"file": str(output), "format": format, "holds_training_rows": holds_rows}
    show(saved, as_json, lambda: say(f"Saved {version['name']}@{version['version']} as {output}."))


def _format_of(output: Path | None) -> Format:
    ending = output.suffix.lower().removeprefix(".") if output else ""
    if ending in _DOCUMENTS:
        detail = f"Nothing exports as .{ending}. Use .plainfit, .onnx, .html or .pdf."
        raise typer.BadParameter(detail, param_hint="--output")
    return Format.__members__.get("html" if ending == "htm" else ending, Format.plainfit)


def _printed(page: bytes) -> bytes:
    """The report as a PDF, printed by a browser on this machine."""
    remedy = "Save the report as .html, and print it from any browser."
    browser = next(filter(None, map(shutil.which, _BROWSERS)), None)
    if browser is None:
        detail = f"A PDF needs Chromium, Chrome or Edge on the PATH. {remedy}"
        raise typer.BadParameter(detail, param_hint="--output")
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        source, printed = Path(folder, "report.html"), Path(folder, "report.pdf")
        source.write_bytes(page)
        options = ["--headless", "--disable-background-networking"]
        options += ["--no-sandbox"] * (os.getuid() == 0)  # Chromium has no sandbox for root.
        options += ["--no-pdf-header-footer", f"--user-data-dir={folder}/profile"]
        command = [browser, *options, f"--print-to-pdf={printed}", source.as_uri()]
        subprocess.run(command, capture_output=True, check=False)
        if not printed.exists():
            detail = f"{browser} could not print the report. {remedy}"
            raise typer.BadParameter(detail, param_hint="--output")
        return printed.read_bytes()


def _holds_training_rows(content: bytes) -> bool:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return bool(json.loads(archive.read("plainfit.json"))["holds_training_rows"])


@app.command("import")
def import_model(
    file: Annotated[Path, Argument(help='A file that "plainfit export" wrote.')],
    name: Annotated[str | None, Option(help="By default it is the one that it had.")] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Make a new version from an exported file."""
    version = connect(url, key).import_model(file, name)
    warn([each for each in version["warnings"] if each["code"].endswith("_changed")])
    show(version, as_json, lambda: say(f"Imported {version['name']}@{version['version']}."))
