"""What is deleted in time, and what must not be."""

import os
import tarfile

from plainfit.settings import Settings
from plainfit.store import Store, backup, jobs, migrations, sweeping
from plainfit.store.datasets import StoredDataset, add
from tests.support.servers import CHURN, TENNIS

LONG_AGO = (1, 1)


def test_a_job_s_blobs_are_kept_and_backed_up_until_it_ends(tmp_path):
    def swept():
        sweeping.sweep(store)
        backup.back_up(store, tmp_path / "backup.tar")
        with tarfile.open(tmp_path / "backup.tar") as archive:
            backed_up = {kept, sent} & set(archive.getnames())
        assert {name for name, _ in store.blobs.listing()} == backed_up
        return backed_up

    migrations.migrate(store := Store(Settings(data_dir=tmp_path / "data")))
    kept, sent = store.blobs.add(TENNIS), store.blobs.add(CHURN)
    for blob in (kept, sent):
        os.utime(store.blobs.root / blob, LONG_AGO)
    with store.database.write() as connection:
        add(connection, StoredDataset({"id": "d", "name": "d"}, kept, kept))
        id = jobs.add(connection, jobs.Order("predict", {}, [], blobs=[sent]))
    assert swept() == {kept, sent}
    with store.database.write() as connection:
        attempt = jobs.claim(connection, id, 60)
    assert (attempt.order.blobs, swept()) == ([sent], {kept, sent})
    with store.database.write() as connection:
        jobs.succeed(connection, attempt, {})
        sweeping.hold_blobs(connection, 0)
    assert swept() == {kept}
