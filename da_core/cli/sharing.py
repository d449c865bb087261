"""`shiftlab predict`, `export` and `import`: using a study after it is trained."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import is_zipfile

import click

from da_core.cli.device import device_option
from da_core.cli.options import check_outputs, command, expanded, read_options, reading_options
from da_core.cli.output import print_findings
from da_core.predict.model_file import is_model_file
from da_core.predict.predictor import Predictor
from da_core.study.study import Study
from da_core.support.errors import InputError
from da_core.support.findings import warning


@command("--out", "--model")
@click.argument("study")
@click.argument("files", nargs=-1, required=True, metavar="FILE...", callback=expanded)
@click.option(
    "--model", metavar="NAME", help="A member or saved ensemble. Default: the current one."
)
@click.option("--out", default="-", metavar="FILE", help="CSV, .parquet or .xlsx. Default: stdout.")
@click.option("--no-probabilities", is_flag=True, help="Leave out the p_<class> columns.")
@click.option("--download", is_flag=True, help="Fetch the study's encoders if they are missing.")
@device_option
@reading_options
def predict(
    study: str, files: tuple[str, ...], model: str | None, out: str, **options: Any
) -> None:
    """Apply a study or an exported model to new rows, however many."""
    check_outputs([out], [study, *files], study)
    how = {"probabilities": not options["no_probabilities"], "download": options["download"]}
    stream = sys.stdout.buffer if out == "-" else out
    if is_model_file(Path(study)):
        if model is not None:
            raise InputError(f"{study} holds a single model. Leave --model out.")
        findings = Predictor.open(study).predict_to(files, stream, **how, **read_options(options))
    else:
        with TemporaryDirectory(prefix="shiftlab-") as scratch:
            opened = (
                Study.import_from(study, scratch) if Path(study).is_file() else Study.open(study)
            )
            print_findings(warning("damaged", message) for message in opened.damaged)
            findings = opened.predict_to(files, stream, model, **how, **read_options(options))
    print_findings(findings)
    if out != "-":
        click.echo(f"Wrote {out}", err=True)


@click.command()
@click.argument("study")
@click.argument("file")
@click.option("--model-only", is_flag=True, help="Write just what `shiftlab predict` needs.")
@click.option("--model", metavar="NAME", help="For --model-only. Default: the current ensemble.")
@click.option(
    "--exact", is_flag=True, help="For --model-only: keep members that hold training rows."
)
@click.option("--current-only", is_flag=True, help="Leave out earlier data sets and setups.")
def export(
    study: str, file: str, model_only: bool, model: str | None, exact: bool, current_only: bool
) -> None:
    """Write a study, or a model to deploy, as one zip file."""
    if (model is not None or exact) and not model_only:
        raise InputError("--model and --exact are for --model-only. Add that, or leave them out.")
    if Path(file).is_file() and not is_zipfile(file):
        raise InputError(f"{file} exists and is not a zip file. Choose another name.")
    opened = Study.open(study)
    if model_only:
        print_findings(opened.target.models.predictor(model).findings)
        contents = opened.export_model(file, model, exact=exact)
    else:
        opened.export_to(file, current_only=current_only)
        contents = opened.export_contents(current_only)
    click.echo(f"Wrote {file}. {contents}", err=True)


@click.command("import")
@click.argument("file")
@click.argument("study")
def import_(file: str, study: str) -> None:
    """Unpack an exported study into a new folder."""
    click.echo(f"Imported into {Study.import_from(file, study).path}", err=True)
