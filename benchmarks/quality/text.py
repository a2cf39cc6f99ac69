"""Routing BANKING77's questions through a real server: accuracy, unsure answers and speed.

`PARTS` picks among "ten" and "all" (the training files), and "words" and "encoder".
"""

import os
import time
from pathlib import Path

import pandas as pd

from benchmarks.shared import data
from benchmarks.shared.measuring import heading, load, megabytes, row
from plainfit.settings import Settings
from tests.support.servers import Server

FILES = {"ten": "banking77_ten.train.csv.gz", "all": "banking77.train.csv.gz"}
ENCODERS = {"words": ("none", 60), "encoder": (Settings().text_encoder, 180)}
MIN_ACCURACY, OFF_TOPIC_MESSAGES = 0.95, 1000


def answers(server: Server, version: dict, texts: list[str]) -> pd.DataFrame:
    """Each text's answer, which may be none, and its likeliest class."""
    replies = [
        server.predict(version, [{"text": text} for text in texts[start : start + 500]], top=1)
        for start in range(0, len(texts), 500)
    ]
    given = [each for reply in replies for each in reply["predictions"]]
    likeliest = [each for reply in replies for [each] in reply["top"]]
    return pd.DataFrame({"given": given, "likeliest": likeliest})


def off_topic() -> list[str]:
    lines = (data.FOLDER / "SMSSpamCollection").read_text(encoding="utf-8").splitlines()
    return [line.partition("\t")[2] for line in lines[-OFF_TOPIC_MESSAGES:]]


def measure(server: Server, file: str, time_limit: int) -> tuple[dict, list]:
    dataset, started = server.upload(data.FOLDER / "texts" / file), time.perf_counter()
    request = {"params": {"time_limit": time_limit}, "min_accuracy": MIN_ACCURACY}
    version = server.train(dataset, "auto", "category", **request)
    seconds = time.perf_counter() - started
    test = pd.read_csv(data.FOLDER / "texts" / "banking77.test.csv.gz")
    found = answers(server, version, test.text.tolist())
    answered = found.given.notna()
    shares = (
        (found.likeliest == test.category).mean(),
        answered.mean(),
        (found.given == test.category)[answered].mean(),
        answers(server, version, off_topic()).given.notna().mean(),
    )
    return version, [seconds, *(f"{share:.1%}" for share in shares)]


def serving(server: Server, version: dict) -> list[float]:
    """Single messages a second, and the megabytes of a worker that has done nothing else."""
    server.stop()
    server.start()
    body = {"rows": [{"text": "I topped up my card yesterday but the money has not arrived"}]}
    server.predict(version, body["rows"])
    result = load(server.folder, [f"{server.url}/api/v1{server.path(version)}/predict"], body)
    assert not result.errors
    return [result.rate, max(megabytes(server.part("web")))]


def main(folder: Path) -> None:
    parts = os.environ.get("PARTS", "").split()
    files = [name for name in FILES if name in parts] or FILES
    unsure = "Answered", "Of those, right", "SMS answered"
    heading("Features", "Rows", "Seconds", "Right", *unsure, "Messages a second", "MB")
    for features in [name for name in ENCODERS if name in parts] or ENCODERS:
        encoder, time_limit = ENCODERS[features]
        with Server(folder / features, text_encoder=encoder) as server:
            server.wait_for_kernels()
            for rows in files:
                version, figures = measure(server, FILES[rows], time_limit)
                row(features, rows, *figures, *serving(server, version))
                for warning in version["warnings"]:
                    if warning["code"] in ("encoder_not_used", "time_limit_reached"):
                        print(f"\n{warning['detail']}\n")
