"""`shiftlab predict`, `export` and `import`: using a study after it is trained."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import is_zipfile

import click

from da_core.cli.options import check_outputs, read_options, reading_options
from da_core.cli.output import print_findings, save_table
from da_core.errors import InputError
from da_core.findings import warning
from da_core.study.study import Study


@click.command()
@click.argument("study")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--model", metavar="NAME", help="A member or saved ensemble. Default: the current one."
)
@click.option("--out", default="-", metavar="FILE", help="Where to write the CSV. Default: stdout.")
@click.option("--no-probabilities", is_flag=True, help="Leave out the p_<class> columns.")
@click.option("--download", is_flag=True, help="Fetch the study's encoders if they are missing.")
@reading_options
def predict(
    study: str, files: tuple[str, ...], model: str | None, out: str, **options: Any
) -> None:
    """Apply a study, as a folder or an exported file, to new rows."""
    check_outputs([out], [study, *files])
    with TemporaryDirectory(prefix="shiftlab-") as scratch:
        opened = Study.import_from(study, scratch) if Path(study).is_file() else Study.open(study)
        print_findings(warning("damaged", message) for message in opened.damaged)
        probabilities = not options["no_probabilities"]
        table = opened.predict(
            files,
            model,
            probabilities=probabilities,
            download=options["download"],
            **read_options(options),
        )
    print_findings(table.attrs["findings"])
    save_table(table, out)


@click.command()
@click.argument("study")
@click.argument("file")
def export(study: str, file: str) -> None:
    """Write a study as one zip file."""
    if Path(file).is_file() and not is_zipfile(file):
        raise InputError(f"{file} exists and is not a zip file. Choose another name.")
    Study.open(study).export_to(file)
    click.echo(f"Wrote {file}", err=True)


@click.command("import")
@click.argument("file")
@click.argument("study")
def import_(file: str, study: str) -> None:
    """Unpack an exported study into a new folder."""
    click.echo(f"Imported into {Study.import_from(file, study).path}", err=True)
