"""A version keeps its encoder, whatever becomes of the one that the setting names."""

import shutil

import pytest

import plainfit
from plainfit.monitoring import upkeep
from plainfit.settings import Settings
from tests.support.encoders import ANIMALS, TOOLS, sightings, write_encoder
from tests.support.servers import Server, ok
from tests.support.tables import ROOT, need

SIGHTINGS = "text,kind\n" + "\n".join(map(",".join, zip(*sightings().values(), strict=True)))
UNSEEN = [{"text": f"one {ANIMALS[-1]}"}, {"text": f"one {TOOLS[-1]}"}]
WITH_ENCODER = {"params": {"encoder": True}, "evaluate": {"method": "none"}}


def codes(version):
    return [each["code"] for each in version["warnings"]]


def blobs_holding(server, content):
    return [p for p in server.data.rglob("*-*") if p.is_file() and content in p.read_bytes()]


def test_with_the_encoder_off_only_a_learner_that_names_it_is_warned(server):
    dataset = server.upload(SIGHTINGS)
    assert "encoder_not_used" not in codes(server.train(dataset, "auto", "kind"))
    assert "encoder_not_used" in codes(server.train(dataset, "text_linear", "kind", **WITH_ENCODER))


@pytest.mark.slow
def test_answers_survive_another_encoder_a_backup_and_an_export(server, tmp_path):
    folder = tmp_path / "encoder"
    write_encoder(folder)
    graph = (folder / "onnx" / "model.onnx").read_bytes()
    with Server(tmp_path / "first", text_encoder=folder) as first:
        dataset = first.upload(SIGHTINGS)
        version = first.train(dataset, "auto", "kind")
        first.train(dataset, "text_linear", "kind", **WITH_ENCODER)
        assert len(blobs_holding(first, graph)) == 1
        answers = first.predict(version, UNSEEN)
        assert answers["predictions"] == ["a", "b"]
        write_encoder(folder, seed=1)
        later = first.train(dataset, "auto", "kind")
        assert first.predict(later, UNSEEN)["probabilities"] != answers["probabilities"]
        shutil.rmtree(folder / "onnx")
        assert "encoder_not_used" in codes(first.train(dataset, "auto", "kind"))
        (tmp_path / "model").write_bytes(first.api.get(f"{first.path(version)}/export").content)
        assert first.command_line("backup", tmp_path / "backup").returncode == 0

    restored = Server(tmp_path / "restored")
    assert restored.command_line("restore", tmp_path / "backup").returncode == 0
    with restored:
        assert restored.predict(version, UNSEEN) == answers
    assert plainfit.load(tmp_path / "model").predict(UNSEEN) == answers
    imported = plainfit.Client(server.url).import_model(tmp_path / "model")
    assert server.predict(imported, UNSEEN) == answers


@pytest.mark.slow
def test_the_default_encoder_is_fetched_once_and_understands_new_words(tmp_path):
    messages, name = ROOT / "examples" / "messages.csv", Settings().text_encoder
    with Server(tmp_path, text_encoder=name) as service:
        version = service.train(service.upload(messages), "auto", "team")
        need("encoder_not_used" not in codes(version), f"needs {name} from Hugging Face")
        rows = [{"message": "The postman never showed up"}, {"message": "I want my cash back"}]
        assert service.predict(version, rows)["predictions"] == ["delivery", "billing"]
    with Server(tmp_path, text_encoder=name, HF_HUB_OFFLINE=1, HF_HOME=tmp_path) as offline:
        again = offline.result(offline.api.post(f"{offline.path(version)}/retrain", json={}))
        assert ok(offline.ask(again, rows))["predictions"] == ["delivery", "billing"]
        assert "encoder_not_used" not in codes(again)


@pytest.mark.slow
def test_new_rows_are_judged_with_the_versions_own_encoder(tmp_path):
    """No word is in two texts, so only the encoder can tell the kind of a held-out one."""
    write_encoder(folder := tmp_path / "encoder")
    header, *rows = SIGHTINGS.split("\n")
    request = WITH_ENCODER | {"params": {"encoder": True, "terms": "words"}}
    with Server(tmp_path / "data", text_encoder=folder) as service:
        old = service.upload("\n".join([header, *rows[::2]]), name="seen")
        new = service.upload("\n".join([header, *rows[1::2]]), append_to="seen")
        for dataset in (old, new):
            service.train(dataset, "text_linear", "kind", name="seen", **request)
        shutil.rmtree(folder)
        body = {"models": ["seen@1", "seen@2"], "new_rows": True, "metric": "accuracy"}
        result = service.result(service.api.post("/comparisons", json=body))
    assert [each["metrics"]["accuracy"] for each in result["models"]] == [1, 1]


@pytest.mark.slow
def test_a_damaged_encoder_is_left_out_of_a_backup_and_mended_by_training(tmp_path):
    write_encoder(folder := tmp_path / "encoder")
    with Server(tmp_path / "first", text_encoder=folder) as first:
        dataset = first.upload(SIGHTINGS)
        version = first.train(dataset, "text_linear", "kind", **WITH_ENCODER)
        answers = first.predict(version, UNSEEN)
    [blob] = blobs_holding(first, (folder / "onnx" / "model.onnx").read_bytes())
    blob.unlink()
    made = first.command_line("backup", tmp_path / "backup")
    assert made.returncode == 0 and "sentence encoder. The backup lacks it." in made.stderr

    restored = Server(tmp_path / "restored", text_encoder=folder)
    assert restored.command_line("restore", tmp_path / "backup").returncode == 0
    with restored:
        restored.train(dataset, "text_linear", "kind", **WITH_ENCODER)
        assert restored.predict(version, UNSEEN) == answers


@pytest.mark.slow
def test_an_encoder_is_deleted_with_the_last_version_that_uses_it(tmp_path):
    write_encoder(folder := tmp_path / "encoder")
    graph = (folder / "onnx" / "model.onnx").read_bytes()
    with Server(tmp_path / "data", text_encoder=folder) as service:
        dataset = service.upload(SIGHTINGS)
        both = [service.train(dataset, "text_linear", "kind", **WITH_ENCODER) for _ in range(2)]
        for version, copies in zip(both, (1, 0), strict=True):
            assert service.predict(version, UNSEEN)["predictions"] == ["a", "b"]
            ok(service.api.delete(service.path(version)), 204)
            upkeep.sweep(service.store())
            assert len(blobs_holding(service, graph)) == copies
