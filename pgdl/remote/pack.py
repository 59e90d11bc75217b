"""`pgdl pack`: writes the zip that `pgdl submit` would send."""

import io
from pathlib import Path
from zipfile import ZipFile

import click

from ingestion_program.contract.limits import MB
from ingestion_program.contract.reading import read_upload
from pgdl.options import include_option
from pgdl.remote.commands import measure_framework_option
from pgdl.terminal import echo, note
from tasks_data.base.errors import InputError
from tasks_data.runtime.frameworks import Framework

_COMMENT = b"Written by pgdl pack"
_DEFAULT_IMAGE = {"python": "3.11.9", "platform": "manylinux_2_36_x86_64"}
"""That of Dockerfile.gpu."""


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.zip",
    help="By default FOLDER.zip, beside the folder.",
)
@measure_framework_option
@include_option
def pack(
    folder: Path, out: Path | None, framework: Framework | None, include: tuple[str, ...]
) -> None:
    """Zip a submission, with the packages that it needs.

    Those are the packages of its requirements.txt that it imports and that the site lacks. pip
    downloads their wheels, for the site at which you are logged in.
    """
    from ingestion_program.contract.environment import Environment
    from ingestion_program.contract.packing import Packing
    from pgdl.bundling import pack as bundling
    from pgdl.local.reading import list_packed
    from pgdl.login import connect, is_logged_in

    def environment_for(stated: Framework | None) -> Environment:
        published = []
        if is_logged_in():
            with connect() as client:
                published = client.environments()
        chosen = bundling.choose_environment(published, stated, framework)
        if chosen in published:
            return chosen
        note("Packing for the default sandbox image. To pack for your site, first run pgdl login.")
        return chosen.model_copy(update=_DEFAULT_IMAGE)

    out = _choose_output(folder, out)
    packing = Packing(include)
    submission = bundling.pack(folder, packing, environment_for, note)
    list_packed("Packing", submission, packing)
    _write(out, submission.to_zip())
    echo(f"Wrote {out} ({out.stat().st_size / MB:,.1f} MB).")


def _choose_output(folder: Path, out: Path | None) -> Path:
    if out is None:
        name = folder.resolve().name.removesuffix(".py").removesuffix(".zip")
        out = folder.resolve().parent / f"{name}.zip"
        if out.exists() and not (out.is_file() and out.read_bytes().endswith(_COMMENT)):
            raise InputError(f"{out} exists, and pgdl pack did not write it. Give --out FILE.zip.")
    if out.suffix.lower() != ".zip":
        raise InputError(f"--out names a zip, such as {out.stem}.zip.")
    if out.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{out} would be part of the submission. Give an --out outside it.")
    return out


def _write(out: Path, archive: bytes) -> None:
    buffer = io.BytesIO(archive)
    with ZipFile(buffer, "a") as marked:
        marked.comment = _COMMENT
    read_upload(io.BytesIO(buffer.getvalue()), "The zip")  # Raises if it is too large for a site.
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(buffer.getvalue())
