"""`shiftlab labels`, `manage` and `similar`: working with a study, without training."""

from collections.abc import Sequence
from typing import Any

import click
import pandas as pd

from da_core.cli.options import check_outputs, list_option, new_classes_option
from da_core.cli.output import print_findings, print_table, save_table
from da_core.report.data import describe_setup
from da_core.report.tables import all_models, readable_leaderboard
from da_core.study.study import Study
from da_core.support.errors import InputError
from da_core.support.findings import warning
from da_core.support.text import listed


def _pairs(option: str, form: str, texts: Sequence[str]) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts]
    if not all(left and right for left, _, right in pairs):
        raise InputError(f"{option} takes {form}.")
    return {left: right for left, _, right in pairs}


@click.command()
@click.argument("folder", metavar="STUDY")
@click.option("--add", metavar="FILE", help="Ids and labels to add or correct.")
@click.option("--set", "pairs", multiple=True, metavar="ID=LABEL", help="One label; repeatable.")
@list_option("--remove", help="Ids whose labels to clear.")
@click.option("--discard-aside", is_flag=True, help="Clear the labels that match no row.")
@click.option(
    "--recheck", metavar="FILE", help="Write the likeliest mistakes, to correct and --add."
)
@click.option("--disputes", metavar="FILE", help="Write the rows in dispute, to fill in and --add.")
@click.option("--by", metavar="NAME", default="", help="The person who gives the labels.")
@new_classes_option
@click.option("--out", metavar="FILE", help="Where to write the list. Default: stdout.")
def labels(folder: str, out: str | None, by: str, **options: Any) -> None:
    """Change the labels given after loading, and list them as CSV."""
    sheets = [options["recheck"], options["disputes"]]
    out = out or (None if any(sheets) else "-")
    check_outputs(list(filter(None, [out, *sheets])), [options["add"]], folder, sheets)
    study = Study.open(folder, by=by)
    for given in filter(None, [options["add"], _pairs("--set", "ID=LABEL", options["pairs"])]):
        print_findings(study.labels.add(given, options["new_classes"] or ()))
    study.remove_labels(options["remove"] or ())
    if options["discard_aside"]:
        study.labels.discard_aside()
    print_findings(finding for finding in study.findings if finding not in study.dataset.findings)
    makers = study.labels.table, study.labels.to_recheck, study.labels.disputes
    for path, make in zip([out, *sheets], makers, strict=True):
        if path:
            save_table(make(), path)


@click.command()
@click.argument("folder", metavar="STUDY")
@click.option("--name", help="A new name for the study.")
@click.option("--setup", metavar="ID", help="Go back to another setup.")
@click.option("--rename-member", multiple=True, metavar="OLD=NEW", help="Repeatable.")
@click.option("--delete-member", multiple=True, metavar="NAME", help="Repeatable.")
@click.option("--tick", multiple=True, metavar="NAME", help="Tick just these members; repeatable.")
@click.option("--save-ensemble", metavar="NAME", help="Save the current ensemble.")
@click.option("--replace", is_flag=True, help="Let --save-ensemble replace one of that name.")
@click.option("--delete-ensemble", multiple=True, metavar="NAME", help="Repeatable.")
def manage(folder: str, **options: Any) -> None:
    """Rename, tick, save and delete; then list the models and the other setups."""
    study = Study.open(folder)
    if options["name"]:
        study.rename(options["name"])
    if options["setup"]:
        study.return_to(options["setup"])
    if options["save_ensemble"] in study.ensembles and not options["replace"]:
        raise InputError(
            f"An ensemble is already saved as '{options['save_ensemble']}'. Choose another name, "
            "or add --replace."
        )
    for old, new in _pairs("--rename-member", "OLD=NEW", options["rename_member"]).items():
        study.rename_member(old, new)
    for name in options["delete_member"]:
        if affected := study.delete_member(name):
            text = f"The saved ensemble {listed(affected)} now lacks '{name}'."
            print_findings([warning("incomplete-ensemble", text)])
    if options["tick"]:
        study.target.ticks.change(
            members=study.combine(options["tick"]).blend.members, suggest=False
        )
    if options["save_ensemble"]:
        study.save_ensemble(study.ensemble, options["save_ensemble"])
    for name in options["delete_ensemble"]:
        study.delete_ensemble(name)
    if study.members:
        print_table(readable_leaderboard(all_models(study), measure=study.target.measure))
    if others := [(record.id, describe_setup(record)) for record in study.other_setups]:
        print_table(pd.DataFrame(others, columns=["Other setup", "Holds"]))


@click.command()
@click.argument("folder", metavar="STUDY")
@click.argument("row_id", metavar="ID")
@click.option("--count", type=click.IntRange(1), default=5, help="Default: 5.")
def similar(folder: str, row_id: str, count: int) -> None:
    """List the labelled rows that are most like a target row, as CSV."""
    save_table(Study.open(folder).similar_rows(row_id, count), "-")
