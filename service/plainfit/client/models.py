"""The client's methods that show, release, move and delete models."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from plainfit.client.connection import Connection
from plainfit.client.encoding import Json, form_fields, path_part


class ModelCalls(Connection):
    def model(self, model: str | Json) -> Json:
        return self._json("GET", f"/models/{path_part(model)}")

    def models(self) -> Iterator[Json]:
        return self._pages("/models")

    def versions(self, name: str) -> Iterator[Json]:
        return self._pages(f"/models/{path_part(name)}/versions")

    def aliases(self, name: str) -> Iterator[Json]:
        return self._pages(f"/models/{path_part(name)}/aliases")

    def describe(self, model: str | Json) -> Json:
        return self._json("GET", f"/models/{path_part(model)}/description")

    def contract(self, model: str | Json) -> Json:
        """The OpenAPI document for predicting with this model, which has an example of a row."""
        return self._json("GET", f"/models/{path_part(model)}/openapi.json")

    def effects(self, model: str | Json, column: str, toward: Any = None) -> Json:
        """The mean answer as one column alone varies."""
        asked = form_fields({"column": column, "toward": toward})
        return self._json("GET", f"/models/{path_part(model)}/effects", params=asked)

    def plot_effects(self, model: str | Json, column: str, toward: Any = None) -> bytes:
        """`effects` as SVG."""
        asked = form_fields({"column": column, "toward": toward})
        return self._send("GET", f"/models/{path_part(model)}/effects.svg", params=asked).content

    def clusters(self, model: str | Json, k: int | None = None) -> Json:
        return self._json(
            "GET", f"/models/{path_part(model)}/clusters", params={"k": k} if k else {}
        )

    def promote(
        self,
        name: str,
        version: int,
        alias: str = "production",
        *,
        canary: Json | None = None,
        expected_version: int | None = None,
        dry_run: bool = False,
    ) -> Json:
        """Point an alias at a version. Rolling back is the same call.

        A `canary` such as `{"version": 3, "share": 0.1}` starts a trial, and none ends it. With
        `expected_version`, nothing moves unless the alias points there now.
        """
        optional = {"canary": canary or None, "expected_version": expected_version}
        return self._json(
            "PUT",
            f"/models/{path_part(name)}/aliases/{path_part(alias)}",
            body={"version": version} | {k: v for k, v in optional.items() if v is not None},
            params={"dry_run": True} if dry_run else {},
        )

    def export_model(self, model: str | Json, format: str = "plainfit") -> bytes:
        """A version as one file: `plainfit`, to import or load, or `onnx`."""
        path = f"/models/{path_part(model)}/export"
        return self._send("GET", path, params={"format": format}).content

    def report(self, model: str | Json) -> str:
        """A version's report for a reviewer, as one HTML file that prints well."""
        return self._send("GET", f"/models/{path_part(model)}/report").text

    def import_model(self, file: str | os.PathLike[str] | bytes, name: str | None = None) -> Json:
        """Make a new version from an exported file's path or content, and return it."""
        content = file if isinstance(file, bytes) else Path(file).read_bytes()
        sent = {"file": ("model.plainfit", content)}
        return self._json("POST", "/imports", data=form_fields({"name": name}), files=sent)

    def delete_alias(self, name: str, alias: str) -> None:
        self._send("DELETE", f"/models/{path_part(name)}/aliases/{path_part(alias)}")

    def delete_version(self, version: str | Json) -> None:
        """Delete one version, given as it came or as `name@3`, with its log and outcomes."""
        self._send("DELETE", f"/models/{path_part(version)}")

    def delete_model(self, name: str) -> None:
        """Delete every version of a name, and its log. Its aliases must be deleted first."""
        self._send("DELETE", f"/models/{path_part(name)}", params={"all": True})
