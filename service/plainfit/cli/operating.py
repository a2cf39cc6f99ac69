"""Commands that run the service or work on its stores directly."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from plainfit.cli.printing import AsJson, listing, show, warn
from plainfit.errors import unusable
from plainfit.names import is_name
from plainfit.settings import Settings

if TYPE_CHECKING:
    from plainfit.store import Store

app = typer.Typer()
keys = typer.Typer(
    help="Make, list and revoke keys, on the machine that holds the data.", no_args_is_help=True
)
app.add_typer(keys, name="keys")

DataDir = Annotated[
    Path | None, Option(help="The folder that holds everything. [default: plainfit-data]")
]
Trainers = Annotated[int | None, Option(min=0, help="Jobs that run at once. [default: 2]")]


@app.command()
def serve(
    host: Annotated[
        str | None, Option(help="The address to listen on. [default: 127.0.0.1]")
    ] = None,
    port: Annotated[int | None, Option(help="The port to listen on. [default: 8000]")] = None,
    data_dir: DataDir = None,
    workers: Annotated[int | None, Option(min=1, help="Web worker processes. [default: 2]")] = None,
    trainers: Trainers = None,
) -> None:
    """Run the web workers and the trainers."""
    from plainfit import server

    settings = Settings.from_environment(
        host=host, port=port, data_dir=data_dir, workers=workers, trainers=trainers
    )
    server.serve(settings, web=True)


@app.command()
def worker(data_dir: DataDir = None, trainers: Trainers = None) -> None:
    """Run trainers alone."""
    from plainfit import server

    server.serve(Settings.from_environment(data_dir=data_dir, trainers=trainers), web=False)


def _store(data_dir: Path | None, existing: bool = False) -> "Store":
    from plainfit.store import Store, migrations

    settings = Settings.from_environment(data_dir=data_dir)
    if existing and not settings.database_url and not settings.data_dir.is_dir():
        raise unusable("not_found", f"There is no data in {settings.data_dir}. Set --data-dir.")
    migrations.migrate(store := Store(settings))
    return store


@app.command()
def backup(
    file: Annotated[Path, Argument(help="The file to write.")], data_dir: DataDir = None
) -> None:
    """Write everything to one file. It is safe while serving."""
    from plainfit.store import ownership
    from plainfit.store.backup import back_up

    ownership.verify_if_reachable(store := _store(data_dir, existing=True))
    made = back_up(store, file)
    warn([{"detail": f"{lost} The backup lacks it."} for lost in made.lost])
    print(f"Wrote the records and {made.blob_count:,} files to {file}.")


@app.command()
def restore(file: Annotated[Path, Argument(help="A backup.")], data_dir: DataDir = None) -> None:
    """Read a backup into empty stores."""
    from plainfit.store import Store, backup

    store = Store(Settings.from_environment(data_dir=data_dir))
    print(f"Restored the records and {backup.restore(store, file):,} files.")


@app.command()
def claim_storage(data_dir: DataDir = None) -> None:
    """Tie the stored files to this database, in place of any other. No file is deleted."""
    from plainfit.store import ownership, sweeping

    ownership.claim(store := _store(data_dir))
    with store.database.open() as connection:
        needed = sweeping.referenced(connection)
    stored = set(store.blobs.listing())
    print(
        f"The storage now belongs to this database, and has {len(needed & stored):,} of the "
        f"{len(needed):,} files that it names. Its {len(stored - needed):,} other files are kept."
    )


@keys.command("create")
def create_key(
    name: Annotated[str, Argument(help="What the key is for.")],
    role: Annotated[
        Literal["predict", "train", "admin"], Option(help="What it may do.")
    ] = "predict",
    model: Annotated[
        list[str] | None, Option(help="Let it call only this model. It may be repeated.")
    ] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Make a key and print it, this once. From then on every request needs a key."""
    from plainfit.registry.keys import create_key

    if not is_name(name):
        raise unusable("invalid_request", 'A name is up to 63 letters, digits, "_", "-" and ".".')
    key = create_key(_store(data_dir), name, role, model or ())
    warn(key["warnings"])
    show(key, as_json, lambda: print(key["key"]))


@keys.command("list")
def list_keys(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """List the keys."""
    from plainfit.registry.keys import list_keys
    from plainfit.store.database import Window

    found = list_keys(_store(data_dir, existing=True), Window(10**6))["items"]
    listing(found, as_json, "id", "name", "role", "models", "created_at")


@keys.command("revoke")
def revoke_key(
    id: Annotated[str, Argument(help="The key's id.")], data_dir: DataDir = None
) -> None:
    """Revoke a key, at once. It may be the last admin key, since another can be made here."""
    from plainfit.registry.keys import revoke_key

    revoke_key(_store(data_dir, existing=True), id, may_be_last_admin=True)
