import csv
import json
import re
import signal
import subprocess
import tomllib

import pytest

from tests.support.servers import ENDLESS, PLAINFIT, TENNIS, environment, fresh_name, ok, until
from tests.support.stores import free_ports
from tests.support.tables import ROOT


@pytest.fixture
def plainfit(server):
    def run(*arguments, given=None):
        command, variables = [*PLAINFIT, *map(str, arguments)], environment(url=server.url)
        return subprocess.run(command, env=variables, input=given, capture_output=True, text=True)

    return run


def test_training_prints_the_headline_and_a_request_that_works(plainfit):
    done = plainfit(
        "train", TENNIS, "--target", "play", "--name", fresh_name(), "-p", "time_limit=3"
    )
    assert "it is right" in done.stdout and "plainfit show" in done.stdout
    assert "Leaderboard" not in done.stdout and "actual \\ predicted" not in done.stdout
    request = done.stdout.partition("To predict:")[2]
    assert json.loads(subprocess.check_output(request, shell=True))["predictions"][0] in (
        "yes",
        "no",
    )


def test_predictions_are_csv_and_warnings_go_apart(plainfit, tennis_model):
    rows = "wind;outlook;temperature;humidity\nstrong;sunny;cool;high\ngale;overcast;hot;normal\n"
    done = plainfit("predict", tennis_model["name"], "-", given=rows)
    assert [row["prediction"] for row in csv.DictReader(done.stdout.splitlines())] == ["no", "yes"]
    assert '"gale"' in done.stderr and done.returncode == 0


def test_the_version_needs_no_service():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    printed = subprocess.check_output([*PLAINFIT, "--version"], env=environment(), text=True)
    assert printed == f"plainfit {project['version']}\n"


def test_json_is_for_scripts(plainfit, tennis_model):
    shown = json.loads(plainfit("show", tennis_model["name"], "--json").stdout)
    assert shown["description"]["priors"]["facts"]["yes"] == pytest.approx(9 / 14)
    assert len(json.loads(plainfit("jobs", "--limit", 1, "--json").stdout)) == 1


def assert_failed(done, words):
    assert (done.returncode > 0, done.stdout) == (True, "")
    assert words in done.stderr and "Traceback" not in done.stderr


def test_errors_go_to_standard_error_with_a_status(plainfit):
    assert_failed(plainfit("show", "absent"), 'no model "absent"')
    assert_failed(plainfit("upload", "absent.csv"), "absent.csv")
    assert_failed(plainfit("train", TENNIS, "-p", "k"), "key=value")


@pytest.mark.slow
def test_a_silent_or_taken_port_is_an_error_after_a_wait(plainfit, server):
    assert_failed(plainfit("models", "--url", f"127.0.0.1:{free_ports(1)[0]}"), "plainfit serve")
    assert_failed(plainfit("serve", "--port", server.settings["port"]), "Choose another --port")


def test_ctrl_c_cancels_the_job(server, tennis):
    name, params = fresh_name(), [f"-p{k}={json.dumps(v)}" for k, v in ENDLESS["params"].items()]
    arguments = f"train {tennis['id']} --target play --algorithm neural_network --name {name}"
    process = subprocess.Popen([*PLAINFIT, *arguments.split(), *params, "--url", server.url])

    def its_jobs():
        return [
            job
            for job in ok(server.api.get("/jobs"))["items"]
            if job["request"].get("name") == name
        ]

    job = server.running(until(its_jobs)[0])
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and server.ended(job)["state"] == "cancelled"


def test_a_file_or_a_dataset_is_scored_and_saved(plainfit, tennis, tennis_model, tmp_path):
    saved, name = tmp_path / "scored.csv", fresh_name()
    for table, options, count in ((TENNIS, ["-o", "skip_last_rows=4"], 10), (tennis["id"], [], 14)):
        done = plainfit(
            "score", tennis_model["name"], table, "--name", name, "--output", saved, *options
        )
        assert done.stdout.startswith(name) and f"{count} rows" in done.stdout
        rows = list(csv.DictReader(saved.read_text("utf-8-sig").splitlines()))
        assert (len(rows), rows[0]["prediction"]) == (count, "no")


def test_one_command_makes_a_ranked_list_with_reasons(plainfit, tennis_model, tmp_path):
    asked = "-o", "explain=true", "-o", "toward=no", "--sort", "-probability_no"
    done = plainfit("score", tennis_model["name"], TENNIS, *asked, "--output", tmp_path / "a.csv")
    assert done.returncode == 0, done.stderr
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    chances = [float(row["probability_no"]) for row in rows]
    assert len(chances) == 14 and chances == sorted(chances, reverse=True)
    assert "humidity = high" in [rows[0][f"reason_{index}"] for index in (1, 2, 3)]


def test_a_trace_is_printed_with_mitchell_s_gain(plainfit, server, tennis):
    version = server.train(tennis, "id3", "play", trace="full")
    assert re.search(r"outlook +0.2467", plainfit("show", version["name"], "--trace").stdout)


def test_an_error_cannot_drive_the_terminal_and_an_unused_option_is_named(plainfit, tennis):
    done = plainfit("train", tennis["id"], "--target", "\x1b[2J", "-o", "delimiter=;")
    assert done.returncode == 1
    assert "\ufffd[2J" in done.stderr and "\x1b" not in done.stderr
    assert "--option says how to read a file" in done.stderr


def test_a_dataset_with_a_dot_in_its_name_is_not_taken_for_a_file(plainfit):
    name = f"{fresh_name()}.final"
    assert plainfit("upload", TENNIS, "--name", name).returncode == 0
    request = "--target", "play", "--algorithm", "id3"
    assert plainfit("train", name, *request).returncode == 0
    absent = plainfit("train", f"{name}.CSV", *request)
    assert absent.returncode == 1 and "No such file" in absent.stderr
