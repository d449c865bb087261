"""`shiftlab review`."""

from typing import Any

import click

from da_core.cli import options as shared
from da_core.cli.output import print_findings, print_json, progress_bar, save_table
from da_core.study.study import Study
from da_core.support.text import counted


@click.command()
@click.argument("folder", metavar="STUDY")
@click.option(
    "--goal", type=float, help="The share that must be right. Default: the last, or 0.95."
)
@click.option("--budget", type=int, metavar="N", help="Stop after so many answers in all.")
@click.option("--count", type=click.IntRange(1), metavar="N", help="Ask about at most N rows now.")
@click.option("--answers", metavar="FILE", help="The filled-in sheet. A blank label skips its row.")
@shared.new_classes_option
@click.option("--out", metavar="FILE", help="Write the next rows to label: CSV, .xlsx or .parquet.")
@shared.out_all_option
@shared.worker_options
@shared.json_option
def review(
    folder: str, as_json: bool, out: str | None, out_all: str | None, **options: Any
) -> None:
    """Take in answers, and say which rows to label next, until the goal is met."""
    # The sheet may be written again under its name, as its answers are saved first.
    shared.check_outputs([*filter(None, [out, out_all]), *(["-"] if as_json else [])], [])
    shared.check_outputs([out_all] if out_all else [], [options["answers"]])
    study = Study.open(folder)
    options["new_classes"] = options["new_classes"] or ()
    with progress_bar() as show:
        step = study.review(progress=show, **options)
        if out_all and not study.members:  # the first rows to label need no model, but this does
            study.train(progress=show)
    print_findings(step.findings)
    if out:
        save_table(step.sheet, out, study.rows.pictures(study.rows.of_ids(step.ids)))
    if out_all:
        save_table(study.finished(), out_all, is_exact=True)
    if as_json:
        print_json(step.summary())
        return
    lead = {"met": "The goal is met.", "spent": "The budget is spent."}.get(step.status)
    lead = lead or f"{counted(len(step.ids), 'row')} to label. {step.reason}"
    if step.status == "asking":
        lead += "" if out else " Write them with --out FILE."
        lead += " Fill in its label column, and hand the file back with --answers FILE."
    click.echo(
        "\n".join(filter(None, [lead, step.claim, step.comparison])), err="-" in (out, out_all)
    )
