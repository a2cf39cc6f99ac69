"""Writing and reading a model file, of one format for any model.

A file is users' input, so it is checked whole before any of it is used.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from plainfit_models.artifact import Artifact, from_plain, to_plain
from plainfit_models.core.errors import Refusal
from plainfit_models.core.integrity import damaged, require
from plainfit_models.export import archive
from plainfit_models.export.field_types import check_types
from plainfit_models.export.parts import all_parts
from plainfit_models.export.structure import check_columns, check_structure
from plainfit_models.export.training_rows import holds_training_rows, without_needless_rows
from plainfit_models.export.trial import try_out

_CODES_ABOUT_A_FILE = ("damaged_model", "newer_format", "too_large", "unusable_encoder")


def write(file: IO[bytes], artifact: Artifact, manifest: dict[str, Any]) -> None:
    """Write a model file. `manifest` is whatever JSON should travel with the model."""
    manifest = {"holds_training_rows": holds_training_rows(artifact.model), **manifest}
    archive.write(file, manifest, to_plain(without_needless_rows(artifact)))


def read(file: IO[bytes], most_bytes: float = math.inf) -> tuple[Artifact, dict[str, Any]]:
    """Read and validate a model and its manifest, or raise a `Refusal`.

    `most_bytes` limits its size unpacked.
    """
    with refusing("it cannot be unpacked"):
        manifest, plain = archive.read(file, most_bytes)
    with refusing("its parts do not fit together"):
        artifact = from_plain(plain)
        require(isinstance(artifact, Artifact), "it holds no model")
        for part in all_parts(artifact):
            check_types(part, f'"{part.kind}"')
            check_structure(part)
        check_columns(artifact)
    with refusing("its model cannot answer"):
        try_out(artifact)
    return artifact, manifest


@contextmanager
def refusing(cause: str) -> Iterator[None]:
    """Turn any error in the block into a refusal of the file as damaged.

    It catches them all, since zlib, NumPy and a model's own code each raise their own types.
    """
    try:
        with np.errstate(all="ignore"):
            yield
    except Exception as error:
        if isinstance(error, Refusal) and error.code in _CODES_ABOUT_A_FILE:
            raise
        raise damaged(cause) from error
