"""Getting a sentence encoder: from a folder, the blob store, Hugging Face or a model."""

import io
from dataclasses import fields
from pathlib import Path
from typing import Any

from plainfit.jobs.context import JobContext
from plainfit.prediction import stored_encoders
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.text.encoder import SentenceEncoder, is_installed

_GRAPH, _TOKENIZER = "onnx/model.onnx", "tokenizer.json"


class _Unavailable(Exception):
    pass


def encoder_in(part: object) -> SentenceEncoder | None:
    """The encoder that a model holds, itself or in any model that it is made of."""
    if isinstance(part, SentenceEncoder):
        return part
    if isinstance(part, Model):
        part = [getattr(part, each.name) for each in fields(part)]
    inner = part if isinstance(part, list | tuple) else ()
    return next(filter(None, map(encoder_in, inner)), None)


def encoder_for(job: JobContext, learner: Learner, schema: Schema) -> SentenceEncoder | None:
    """The setting's encoder, if the learner would use it. One that cannot be had is a warning."""
    name = job.store.settings.text_encoder
    if not (schema.texts and learner.uses_encoder()):
        return None
    if name.lower() == "none" and learner.has_time_limit():  # `auto` did not ask for it by name.
        return None
    try:
        return _encoder(job, name)
    except _Unavailable as cause:
        detail = f"The sentence encoder could not be used, so the model knows only words. {cause}"
        job.run.warn({"code": "encoder_not_used", "detail": detail})
        return None


def _encoder(job: JobContext, name: str) -> SentenceEncoder:
    if name.lower() == "none":
        raise _Unavailable("PLAINFIT_TEXT_ENCODER is none.")
    if not is_installed():
        raise _Unavailable('Run: pip install "plainfit[text]".')
    job.run.progress(0, "loading the sentence encoder")
    is_folder = Path(name).is_dir()
    if not is_folder and (stored := stored_encoders.find_download(job.store, name)):
        return stored
    try:
        folder = Path(name) if is_folder else _download(name, job.scratch / "encoder", job.run)
        shown = folder.resolve().name if is_folder else name
        encoder = SentenceEncoder.from_files(shown, folder / _GRAPH, folder / _TOKENIZER)
    except Exception as error:  # The network, ONNX and the tokenizer each have errors of their own.
        job.run.interrupt()
        cause = " ".join(str(error).split())[:200]
        raise _Unavailable(f'Check PLAINFIT_TEXT_ENCODER, which is "{name}": {cause}') from error
    if not is_folder:
        stored_encoders.keep_download(job.store, encoder, name)
    return encoder


def _download(name: str, folder: Path, run: Run) -> Path:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Progress(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})

        def update(self, count: int = 1) -> None:
            super().update(count)
            done = f"{self.n / 1e6:,.0f} of {(self.total or 0) / 1e6:,.0f} MB"
            run.progress(0, f"downloading the sentence encoder, {done}")

    for file in (_TOKENIZER, _GRAPH):
        hf_hub_download(name, file, local_dir=folder, tqdm_class=Progress)
    return folder
