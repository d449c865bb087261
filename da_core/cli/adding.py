"""`shiftlab add`."""

import shlex
from typing import Any

import click

from da_core.cli import options as shared
from da_core.cli.output import (
    print_findings,
    print_summary,
    print_table,
    progress_bar,
    save_table,
    say,
)
from da_core.report.targets import target_table
from da_core.study.standings import RECENT, next_step
from da_core.study.study import Study


@shared.command("--out-all", "--out", "--name")
@click.argument("folder", metavar="STUDY")
@click.argument("files", nargs=-1, required=True, metavar="FILE...", callback=shared.expanded)
@click.option("--out", metavar="FILE", help="Write the predictions as CSV; - for stdout.")
@shared.out_all_option
@click.option("--name", help="The new target's name. Default: the file's.")
@shared.verbose_option
@shared.json_option
@click.option("--truth", metavar="FILE", help="Ids and labels, for scoring only.")
@shared.prediction_options
@shared.worker_options
@shared.reading_options
def add(folder: str, files: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Label the next file, with all that the study has learned so far."""
    outputs = list(shared.given(options, ["out", "out_all"]).values())
    shared.gather_predictions(options)
    inputs = [*files, options["truth"], *(file for _, file in options["add_predictions"])]
    shared.check_outputs([*outputs, "-"] if as_json else outputs, inputs, folder)
    study = Study.open(folder)
    how = shared.given(
        options, ["name", "truth", "add_predictions", "saw_labels", "jobs", "scheduler"]
    )
    with progress_bar() as show:
        added = study.add(list(files), progress=show, **how, **shared.read_options(options))
    print_findings(findings := added.findings)
    has_models = bool(added.targets) and study.target.ticks.ensemble is not None
    if outputs and not has_models:
        click.echo("No file is written, as there is no prediction for these rows.", err=True)
    if options["out"] and has_models:
        save_table(study.predictions(), options["out"])
    if options["out_all"] and has_models:
        save_table(study.finished(), options["out_all"], is_exact=True)
    standings = study.standings(None if as_json else RECENT)
    advice = next_step(standings)
    found = study.target.explanation() if added.targets else None
    # The advice has more to say of random rows.
    answer = [] if found is None else found.answer[: 3 if found.to_label else 2]
    if as_json:
        print_summary(study.summary(), standings, findings, answer=answer, advice=advice.text)
    elif "-" not in outputs:
        for sentence in answer:
            say(sentence)
        print_table(target_table(standings))
        click.echo(advice.text)
        if count := advice.random_rows:
            click.echo(
                f"Next: shiftlab review {shlex.quote(folder)} --random {count} --out ask.csv"
            )
