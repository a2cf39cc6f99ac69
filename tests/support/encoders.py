"""A sentence encoder that is small enough to build in a test: a table of vectors for words."""

from itertools import product

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save
from tokenizers import Tokenizer, models, pre_tokenizers

from plainfit_models.text.encoder import SentenceEncoder

_SYLLABLES = list(map("".join, product("bdfgkmpt", "aeiou", "lnrsx")))
ANIMALS, TOOLS = np.random.default_rng(0).choice(_SYLLABLES, (2, 25), replace=False).tolist()
"""Drawn at random, so that their letters do not tell the kinds apart."""


def write_encoder(folder, seed=0, extra_nodes=()):
    """Only the encoder knows that the animals are alike, and the tools. Returns their vectors."""
    words = ["[UNK]", *ANIMALS, *TOOLS]
    table = np.random.default_rng(seed).normal(0, 0.2, (len(words), 8)).astype(np.float32)
    table[1 : 1 + len(ANIMALS), 0] += 1
    table[1 + len(ANIMALS) :, 1] += 1
    tokens = helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])
    vectors = helper.make_tensor_value_info("vectors", TensorProto.FLOAT, ["texts", "tokens", 8])
    nodes = [helper.make_node("Gather", ["table", "input_ids"], ["vectors"]), *extra_nodes]
    weights = [numpy_helper.from_array(table, "table")]
    graph = helper.make_graph(nodes, "tiny", [tokens], [vectors], weights)
    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    save(model, folder / "onnx" / "model.onnx")
    tokenizer = Tokenizer(models.WordLevel({w: i for i, w in enumerate(words)}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return dict(zip(words, table, strict=True))


def read_encoder(folder):
    return SentenceEncoder.from_files("tiny", folder / "onnx/model.onnx", folder / "tokenizer.json")


def sightings():
    """Texts and their classes. Each word is in one text, and the last five of each kind in none."""
    texts = [f"we saw one {word} today" for word in (*ANIMALS[:20], *TOOLS[:20])]
    return {"text": texts, "kind": ["a"] * 20 + ["b"] * 20}
