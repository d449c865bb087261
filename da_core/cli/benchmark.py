"""`shiftlab benchmark`."""

import json
from pathlib import Path
from typing import Any

import click
import pandas as pd

from da_core.benchmark.runs import run_benchmark
from da_core.benchmark.summary import markdown
from da_core.cli import options as shared
from da_core.cli.output import print_findings, print_json, progress_bar, save_table
from da_core.writers.tables import write_file

_PASSED_ON = (
    *("recipe", "targets", "sources", "labels_per_class", "preprocessing", "seed"),
    *("draws", "draws_file", "suite", "encoder", "metric", "jobs", "scheduler"),
)


@click.command()
@shared.data_options
@shared.list_option("--target", "targets", help="The targets. Default: each domain in turn.")
@shared.training_options
@click.option("--draws", type=int, help="Draws a target. Default: 3, or all in --draws-file.")
@click.option("--draws-file", metavar="FILE", help="A CSV that lists each draw's labelled rows.")
@click.option("--suite", help="Use only this suite's lines of the draws file.")
@click.option(
    "--out",
    default="benchmark",
    metavar="DIR",
    help="The folder for the tables and for finished draws. Default: benchmark.",
)
@shared.json_option
def benchmark(out: str, as_json: bool, **options: Any) -> None:
    """Score a recipe over targets and repeated label draws. Run it again to resume."""
    dataset, folder = shared.load_dataset(options), Path(out)
    print_findings(dataset.findings)
    with progress_bar() as show:
        summary = run_benchmark(
            dataset,
            methods=shared.parse_methods(options["methods"]),
            folder=folder / "draws",
            progress=show,
            **shared.given(options, _PASSED_ON),
        )
    save_table(pd.DataFrame(summary.attrs.pop("runs")), str(folder / "runs.csv"))
    save_table(summary, str(folder / "summary.csv"))
    write_file(folder / "summary.md", markdown(summary, options["metric"] or "accuracy").encode())
    if as_json:
        print_json(json.loads(summary.to_json(orient="records")))
    else:
        click.echo(markdown(summary, options["metric"] or "accuracy"), nl=False)
