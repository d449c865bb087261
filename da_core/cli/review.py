"""`shiftlab review`."""

import shlex
from pathlib import Path
from typing import Any

import click

from da_core.cli import options as shared
from da_core.cli.output import print_findings, print_json, progress_bar, save_table
from da_core.readers.table import name_key
from da_core.report.drafts import describe_drafts
from da_core.review.people import describe_agreement
from da_core.study.study import Study
from da_core.support.errors import InputError
from da_core.support.text import counted


@shared.command(
    "--goal", "--find", "--margin", "--random", "--out", "--answers", "--out-all", "--by"
)
@click.argument("folder", metavar="STUDY")
@click.option(
    "--goal", type=float, help="The share that must be right, or found. Default: the last, or 0.95."
)
@click.option("--find", metavar="CLASS", help="Find the rows of this class; '' to stop finding.")
@click.option("--margin", type=float, help="Count: every class's share to within, say, 0.03.")
@click.option("--target", metavar="NAME", help="The target to review. Default: the current one.")
@click.option("--by", metavar="NAME", help="Your name. Each person is given different rows.")
@click.option("--ask-twice", type=float, metavar="SHARE", help="Of rows that two people answer.")
@click.option("--budget", type=int, metavar="N", help="Stop after so many answers in all.")
@click.option("--count", type=click.IntRange(1), metavar="N", help="Ask about at most N rows now.")
@click.option("--random", type=int, metavar="N", help="Ask about N random rows, for the estimate.")
@click.option(
    "--answers",
    multiple=True,
    metavar="FILE",
    help="A filled-in sheet; repeatable. A ? skips its row, and a blank is asked once more.",
)
@shared.new_classes_option
@click.option("--out", metavar="FILE", help="Write the next rows to label: CSV, .xlsx or .parquet.")
@click.option("--out-skipped", metavar="FILE", help="Write the skipped rows as a sheet.")
@shared.out_all_option
@shared.worker_options
@shared.json_option
def review(folder: str, as_json: bool, **options: Any) -> None:
    """Take in answers, and say which rows to label next, until the goal is met."""
    out, out_skipped, out_all = (options.pop(name) for name in ("out", "out_skipped", "out_all"))
    outputs, sheets = (
        [*filter(None, [out, out_skipped, out_all]), *(["-"] * as_json)],
        [out, out_skipped],
    )
    # A sheet that is handed in may be written anew, once its answers are saved.
    handed = {Path(name).expanduser().resolve() for name in options["answers"]}
    later = [name for name in filter(None, sheets) if Path(name).expanduser().resolve() in handed]
    shared.check_outputs(
        [name for name in outputs if name not in later], options["answers"], folder, sheets
    )
    study = Study.open(folder)
    if options["by"] and name_key(options["by"]) in map(name_key, study.dataset.column_names):
        raise InputError(
            f"--by names the person who answers, but '{options['by']}' is a column. For figures by "
            f"that column, use: shiftlab explain {folder} --per {shlex.quote(options['by'])}"
        )
    options["new_classes"] = options["new_classes"] or ()
    with progress_bar() as show:
        step = study.review(progress=show, **options)
        # The first rows to label need no model, but the finished file does.
        if out_all and not study.members and not study.target.reviewing.can_finish:
            if study.target.planner().why_untrainable:
                click.echo(f"{out_all} needs labels of two classes first.", err=True)
                out_all = None
            else:
                study.train(progress=show)
    print_findings(step.findings)
    shared.check_outputs(outputs, [], folder, sheets)
    for path, ids in ((out, step.ids), (out_skipped, step.skipped)):
        if path:
            save_table(
                study.labels.sheet(ids),
                path,
                study.target.rows.pictures(study.target.rows.of_ids(ids)),
            )
    if out_all:
        save_table(study.finished(), out_all, is_exact=True)
    if as_json:
        print_json(step.summary())
        return
    leads = {"met": "The goal is met.", "asking": f"{counted(len(step.ids), 'row')} to label. "}
    lead = (
        leads.get(step.status, "") + step.reason or "The budget is spent. To go on, raise --budget."
    )
    people = describe_agreement(study.target.reviewing.agreement)
    people += f" Settle them: shiftlab labels {folder} --disputes FILE" if step.disputed else ""
    claim = f"So far: {step.claim}" if step.status == "asking" and step.claim else step.claim
    if step.status == "asking" and (work := study.target.reviewing.expected_work()):
        claim = f"{claim} The goal takes {work}.".strip()
    if step.status == "asking":
        lead += "" if out else " Write them with --out FILE."
        lead += " Fill in its label column, and hand the file back with --answers FILE."
    click.echo(
        "\n".join(
            filter(None, [lead, claim, step.comparison, *describe_drafts(step.drafts), people])
        ),
        err="-" in (out, out_skipped, out_all),
    )
