"""Commands that take a model out of a service as a file, and bring one in."""

import io
import json
import zipfile
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from plainfit.cli.arguments import Key, Model, Url, connect
from plainfit.cli.printing import AsJson, say, show, warn

app = typer.Typer()


class Format(StrEnum):
    plainfit = "plainfit"
    onnx = "onnx"


@app.command("export")
def export_model(
    model: Model,
    output: Annotated[
        Path | None, Option(help="The file to write. By default <name>-<version>.<format>.")
    ] = None,
    format: Annotated[
        Format | None, Option(help="By default onnx for an output in .onnx, and else plainfit.")
    ] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Save a model as one file: to import or load, or for an ONNX runtime."""
    if format is None:
        format = Format.onnx if output and output.suffix.lower() == ".onnx" else Format.plainfit
    client = connect(url, key)
    version = client.model(model)
    content = client.export_model(version, format.value)
    output = output or Path(f"{version['name']}-{version['version']}.{format}")
    output.write_bytes(content)
    holds_rows = format == Format.plainfit and _holds_training_rows(content)
    if holds_rows:
        warn([{"detail": "The file holds training rows, which this model needs to predict."}])
    saved = {"file": str(output), "format": format, "holds_training_rows": holds_rows}
    show(saved, as_json, lambda: say(f"Saved {version['name']}@{version['version']} as {output}."))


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
