"""The sentence encoder: a tiny one that is built here, and the real one against its reference."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper
from scipy.special import erf, softmax
from tokenizers import Tokenizer

from plainfit.settings import Settings
from plainfit_models import catalog
from plainfit_models.core.errors import Refusal
from plainfit_models.core.reasons import reasons
from plainfit_models.core.run import Run
from plainfit_models.core.table import Table
from plainfit_models.evaluation.plan import Plan
from plainfit_models.evaluation.report import train_and_evaluate
from plainfit_models.export.structure import check_structure
from plainfit_models.text.encoder import SentenceEncoder
from tests.support.encoders import ANIMALS, TOOLS, read_encoder, sightings, write_encoder
from tests.support.tables import need, table_of


def test_a_vector_is_the_mean_of_the_first_tokens_at_unit_length(tmp_path):
    of_word = write_encoder(tmp_path)
    encoder = replace(read_encoder(tmp_path), most_tokens=3)
    first, second = ANIMALS[:2]
    text = f"{first} what {second}"
    mean = of_word[first] + of_word["[UNK]"] + of_word[second]
    long, empty, blank = encoder.vectors([f"{text} " + f"{TOOLS[0]} " * 5000, "", " "])
    assert_allclose(long, mean / np.linalg.norm(mean), rtol=1e-5)
    assert not empty.any() and not blank.any()
    assert_array_equal(pickle.loads(pickle.dumps(encoder)).vectors([text])[0], long)


def auto_with(encoder, time_limit):
    run = Run(encoder=encoder)
    learner = catalog.parse({"algorithm": "auto", "params": {"time_limit": time_limit}})
    table = table_of(sightings(), "kind", texts=["text"])
    return train_and_evaluate(learner, table, Plan("cross_validation", 4), run).model, run


def test_auto_keeps_the_encoder_where_it_wins_and_encodes_each_text_once(tmp_path, monkeypatch):
    write_encoder(tmp_path)
    encoder, encode, encoded = read_encoder(tmp_path), SentenceEncoder._encode, []
    monkeypatch.setattr(
        SentenceEncoder, "_encode", lambda e, b: (encoded.extend(b.texts), encode(e, b))[1]
    )
    model, _ = auto_with(encoder, 86_400)
    assert len(encoded) == len(set(encoded))
    unseen = Table.of(model.schema, {"text": [f"one {w}" for w in ANIMALS[20:] + TOOLS[20:]]})
    answers = model.predict(unseen).values
    assert answers.tolist() == [0] * 5 + [1] * 5
    assert reasons(model, unseen, answers, 1)[0][0].startswith(f'text has "{ANIMALS[20]}"')


def test_auto_says_when_it_had_no_time_for_the_encoder(tmp_path):
    write_encoder(tmp_path)
    model, run = auto_with(read_encoder(tmp_path), 1e-6)
    assert "encoder_not_used" in [each["code"] for each in run.warnings]
    assert model.describe()["features"]["facts"]["sentence encoder"] == "none"


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (helper.make_node("Loop", [], ["x"], body=helper.make_graph([], "g", [], [])), "loops"),
        (helper.make_node("Custom", [], ["x"], domain="elsewhere"), "not standard"),
        (helper.make_node("DynamicQuantizeLinear", ["vectors"], ["a", "b", "c"]), "its batch"),
    ],
)
def test_a_graph_that_is_unsafe_or_unsteady_is_refused(tmp_path, node, cause):
    write_encoder(tmp_path, extra_nodes=[node])
    with pytest.raises(Refusal, match=cause):
        read_encoder(tmp_path)


def downloaded(name, file):
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, file))
    except OSError:
        return need(False, f"needs {name} from Hugging Face")


def safetensors(path):
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    return {
        name: np.frombuffer(content[start + at[0] : start + at[1]], "<f4").reshape(each["shape"])
        for name, each in json.loads(content[8:start]).items()
        if each.get("dtype") == "F32" and (at := each["data_offsets"])
    }


def bert(weights, tokens, layers=6, heads=12):
    """BERT's encoder (Devlin et al., 2019) in double precision, mean-pooled to unit length."""

    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def normed(x, name):
        scaled = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-12)
        return scaled * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    x = weights["embeddings.word_embeddings.weight"][tokens].astype(float)
    x += weights["embeddings.position_embeddings.weight"][: len(tokens)]
    x = normed(x + weights["embeddings.token_type_embeddings.weight"][0], "embeddings")
    for layer in (f"encoder.layer.{number}" for number in range(layers)):
        q, k, v = (
            dense(x, f"{layer}.attention.self.{part}").reshape(len(x), heads, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        attended = softmax(q @ k.swapaxes(1, 2) / q.shape[2] ** 0.5, axis=2) @ v
        attended = dense(
            attended.swapaxes(0, 1).reshape(x.shape), f"{layer}.attention.output.dense"
        )
        x = normed(x + attended, f"{layer}.attention.output")
        inner = dense(x, f"{layer}.intermediate.dense")
        inner *= (1 + erf(inner / 2**0.5)) / 2
        x = normed(x + dense(inner, f"{layer}.output.dense"), f"{layer}.output")
    return x.mean(0) / np.linalg.norm(x.mean(0))


@pytest.mark.slow
def test_the_default_encoder_matches_its_authors_weights_alone_and_in_a_batch():
    name, reference = Settings().text_encoder, "sentence-transformers/all-MiniLM-L6-v2"
    files = downloaded(name, "onnx/model.onnx"), downloaded(name, "tokenizer.json")
    encoder = SentenceEncoder.from_files(name, *files)
    weights = safetensors(downloaded(reference, "model.safetensors"))
    most = json.loads(downloaded(reference, "sentence_bert_config.json").read_text())
    tokenizer = Tokenizer.from_file(str(downloaded(reference, "tokenizer.json"))).compile()
    texts = [
        *("Where is my card?", "Where is my bag?", "A café's naïve 😀", " "),
        *("我的卡在哪里", "Где моя карта?", "أين بطاقتي", "The parcel is very late again. " * 200),
    ]
    *in_batch, empty = encoder.vectors([*texts, ""])
    assert not empty.any()
    for text, vector in zip(texts, in_batch, strict=True):
        *tokens, end = tokenizer.encode(text, padding=None, truncation=None).ids
        expected = bert(weights, [*tokens[: most["max_seq_length"] - 1], end])
        assert_allclose(vector, expected, atol=1e-5)
        assert_allclose(encoder.vectors([text])[0], vector, atol=1e-7)


def test_an_encoder_of_over_a_gibibyte_is_refused(tmp_path):
    write_encoder(tmp_path)
    huge = replace(read_encoder(tmp_path), graph=np.broadcast_to(np.uint8(0), 2**30))
    with pytest.raises(Refusal, match="up to 1,024 MiB"):
        check_structure(huge)
