"""The peak memory of a job that scores a file or a dataset, as the rows grow."""

from pathlib import Path

from benchmarks.shared import data
from benchmarks.shared.measuring import heading, row, watching
from tests.support.servers import Server, ok


def main(folder: Path) -> None:
    path = folder / "rows.csv"
    heading("Rows × 16", "A file, MB", "A dataset, MB")
    with Server(folder) as server:
        training = data.adult_like(5000)
        dataset = server.upload(training.to_csv(index=False))
        name = server.train(dataset, "logistic_regression", training.columns[-1])["name"]

        def peak(rows: int, **request: object) -> float:
            with watching(server.trainers) as sizes:
                job = server.api.post("/predictions", timeout=900, **request)
                assert server.result(job)["row_count"] == rows
            return max(sizes)

        server.wait_for_kernels()  # A job inherits their memory.
        for rows in (100_000, 400_000):
            ids = [f"customer-{index}" for index in range(rows)]
            data.adult_like(rows, seed=1).assign(id=ids).to_csv(path, index=False)
            with path.open("rb") as file:
                of_file = peak(rows, files={"file": file}, data={"model": name})
            uploaded = ok(server.api.post("/datasets", content=path.read_bytes(), timeout=900), 201)
            row(f"{rows:,}", of_file, peak(rows, json={"model": name, "dataset": uploaded["id"]}))
