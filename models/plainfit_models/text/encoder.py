"""A pretrained sentence encoder, run by ONNX Runtime. Its libraries load on first use."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from plainfit_models.core.errors import OutOfTime, Refusal
from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.run import Run
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array

_TOKENS_A_BATCH = 512
_MOST_CHARACTERS_A_TOKEN, _USUAL_CHARACTERS_A_TOKEN = 16, 4
_LARGEST_BYTES, _WIDEST = 2**30, 4096
_SECONDS_A_TOKEN = 2e-4
_SECONDS_BEFORE_PROJECTING = 1.0


def is_installed() -> bool:
    return all(find_spec(package) for package in ("onnxruntime", "tokenizers"))


class _Batch(NamedTuple):
    """Texts of one length in tokens. With no padding, no text's vector depends on its batch."""

    texts: list[str]
    tokens: Array


@dataclass(frozen=True, eq=False)
class SentenceEncoder(Stored, kind="sentence_encoder"):
    """A text's vector is the mean of its first tokens' vectors, scaled to unit length.

    `graph` holds the bytes of an ONNX file, and `tokenizer` the text of a `tokenizer.json`.
    """

    name: str
    graph: Array
    tokenizer: str
    most_tokens: int = 256

    @classmethod
    def from_files(cls, name: str, graph: Path, tokenizer: Path) -> Self:
        encoder = cls(name, np.memmap(graph, mode="r"), tokenizer.read_text(encoding="utf-8"))
        encoder._check_size()
        if fault := encoder._graph_fault():
            raise Refusal("unusable_encoder", f"Its graph {fault}.")
        encoder.open()
        return encoder

    @property
    def size(self) -> int:
        """In bytes, as it is stored."""
        return self.graph.nbytes + len(self.tokenizer)

    def _check_size(self) -> None:
        """Every web worker that serves it holds it in memory."""
        if self.size > _LARGEST_BYTES:
            detail = f"A sentence encoder may be up to {_LARGEST_BYTES / 2**20:,.0f} MiB."
            raise Refusal("too_large", f"{detail} This one is {self.size / 2**20:,.0f} MiB.")

    def open(self) -> None:
        """Load it now, and not on first use, and check that it gives a vector."""
        _ = self.width

    @cached_property
    def _runtime(self) -> tuple[Any, Any]:
        """The tokenizer and the session. Neither starts threads, which would not survive a fork."""
        if not is_installed():
            detail = 'This model has a sentence encoder. Run: pip install "plainfit[text]".'
            raise Refusal("unusable_encoder", detail)
        import onnxruntime
        import tokenizers

        tokenizers.set_max_threads(1)
        tokenizer = tokenizers.Tokenizer.from_str(self.tokenizer)
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(self.most_tokens)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Given a path, the session does not keep a second copy of the graph.
        source = getattr(self.graph, "filename", None) or self.graph.tobytes()
        session = onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
        return tokenizer.compile(), session

    @cached_property
    def width(self) -> int:
        """The length of a vector."""
        width = len(self._encode(_Batch([""], np.zeros((1, 1), np.int64)))[0])
        if not 0 < width <= _WIDEST:
            detail = f"The encoder's vectors have {width:,} numbers, and may have 1 to {_WIDEST:,}."
            raise Refusal("unusable_encoder", detail)
        return width

    @cached_property
    def _remembered(self) -> dict[str, Array]:
        return {}

    @cached_property
    def _remembering(self) -> threading.Lock:
        return threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def vectors(self, texts: Sequence[str] | Array) -> Array:
        """One row for each text. An empty text is a missing value, and gets zeros."""
        found = {"": np.zeros(self.width, np.float32)}
        for batch in self._batches(self._new(texts)):
            found.update(zip(batch.texts, self._encode(batch), strict=True))
        return np.array([found[t] if t in found else self._remembered[t] for t in texts])

    def remember(self, texts: Iterable[str], run: Run) -> None:
        """Encode texts once for all of a job's fits, on the run's cores.

        It gives up as soon as its pace shows that it would pass the run's deadline.
        """
        with self._remembering:
            batches = self._batches(self._new(texts))
            np.random.default_rng(0).shuffle(batches)
            started, total = time.monotonic(), sum(batch.tokens.size for batch in batches)
            done, step = 0, 4 * run.cores
            for first in range(0, len(batches), step):
                spent = time.monotonic() - started
                is_late = done and run.deadline and started + spent * total / done > run.deadline
                if is_late and spent > _SECONDS_BEFORE_PROJECTING:
                    raise OutOfTime
                run.progress(done / total, "encoding the texts")
                some = batches[first : first + step]
                for batch, vectors in zip(some, run.map(self._encode, some), strict=True):
                    self._remembered.update(zip(batch.texts, vectors, strict=True))
                    done += batch.tokens.size

    def seconds(self, texts: Iterable[str]) -> float:
        """A rough time for one core to encode those that are not remembered."""
        lengths = np.array([len(text) for text in self._new(texts)])
        tokens = np.minimum(lengths / _USUAL_CHARACTERS_A_TOKEN + 2, self.most_tokens)
        return float(_SECONDS_A_TOKEN * tokens.sum())

    def _new(self, texts: Iterable[str]) -> list[str]:
        return [text for text in dict.fromkeys(texts) if text and text not in self._remembered]

    def _batches(self, texts: list[str]) -> list[_Batch]:
        tokenizer, _ = self._runtime
        by_length = defaultdict[int, list[tuple[str, list[int]]]](list)
        for text in texts:
            start = text[: _MOST_CHARACTERS_A_TOKEN * self.most_tokens]
            tokens = tokenizer.encode(start.encode(errors="replace").decode()).ids
            by_length[len(tokens)].append((text, tokens))
        batches = []
        for length, group in by_length.items():
            size = max(_TOKENS_A_BATCH // max(length, 1), 1)
            for first in range(0, len(group), size):
                own_texts, tokens = zip(*group[first : first + size], strict=True)
                batches.append(_Batch(list(own_texts), np.array(tokens, np.int64)))
        return batches

    def _encode(self, batch: _Batch) -> Array:
        if not batch.tokens.size:
            return np.zeros((len(batch.texts), self.width), np.float32)
        _, session = self._runtime
        inputs = {
            "input_ids": batch.tokens,
            "attention_mask": np.ones_like(batch.tokens),
            "token_type_ids": np.zeros_like(batch.tokens),
        }
        wanted = {each.name: inputs[each.name] for each in session.get_inputs()}
        means = session.run(None, wanted)[0].mean(axis=1, dtype=np.float32)
        return np.asarray(means / np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-12))

    def _graph_fault(self) -> str:
        """Why the graph must not be run. It may come from an imported file."""
        import onnx

        model = onnx.load_from_string(self.graph.tobytes())
        nodes = model.graph.node
        attributes = [attribute for node in nodes for attribute in node.attribute]
        if model.functions or any(each.HasField("g") or each.graphs for each in attributes):
            return "has loops, branches or functions"
        tensors = [*model.graph.initializer, *(each.t for each in attributes)]
        has_sparse = model.graph.sparse_initializer or any(
            each.HasField("sparse_tensor") for each in attributes
        )
        if has_sparse or any(each.external_data for each in tensors):
            return "does not hold its weights as plain tensors"
        if any(node.domain not in ("", "ai.onnx") for node in nodes):
            return "has operators that are not standard"
        if any(node.op_type == "DynamicQuantizeLinear" for node in nodes):
            return "is quantised dynamically, so a text's vector would depend on its batch"
        return ""

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.of_type("graph", np.uint8, ANY_LENGTH)
        self._check_size()
        checks.require(not self._graph_fault(), "graph")
        checks.require(2 < self.most_tokens <= _TOKENS_A_BATCH, "most_tokens")
