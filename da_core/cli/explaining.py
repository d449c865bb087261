"""`shiftlab explain`."""

import shlex

import click
import pandas as pd

from da_core.cli import options as shared
from da_core.cli.output import print_json, print_table, save_table, say
from da_core.explain.group import Group
from da_core.report.groups import describe_differences, group_table
from da_core.study.study import Study
from da_core.support.errors import InputError

_PLAIN = [
    "name",
    "kind",
    "rows",
    "target_share",
    "source_share",
    "model",
    "scored_rows",
    "accuracy",
]


def _flat(groups: list[Group]) -> pd.DataFrame:
    """A line of plain cells for each."""
    lines = []
    for own in (group.as_json() for group in groups):
        low, high = own["interval"] or (None, None)
        line = {name: own[name] for name in _PLAIN} | {"low": low, "high": high}
        line["differences"] = ", ".join(own["differences"])
        line |= {f"accuracy_{draft['name']}": draft["accuracy"] for draft in own["drafts"]}
        lines.append(line | {f"share_{s['class']}": s["share"] for s in own["class_shares"] or ()})
    return pd.DataFrame(lines or None, columns=None if lines else _PLAIN).round(6)


@click.command()
@click.argument("folder", metavar="STUDY")
@click.option("--target", metavar="NAME", help="Default: the current one.")
@click.option(
    "--per", multiple=True, metavar="A,B", help="Break the rows down by these columns, or by class."
)
@click.option("--model", metavar="NAME", help="Whose accuracy. Default: the current ensemble.")
@click.option(
    "--rows",
    "number",
    type=click.IntRange(1),
    metavar="NUMBER",
    help="Write the rows of this group, as a sheet to label.",
)
@click.option("--out", metavar="FILE", help="Write the groups, or those rows; - for stdout.")
@shared.json_option
def explain(
    folder: str,
    target: str | None,
    per: tuple[str, ...],
    model: str | None,
    number: int | None,
    out: str | None,
    as_json: bool,
) -> None:
    """Say what is new or has changed in the target, and where the model errs."""
    out = out or ("-" if number else None)
    shared.check_outputs(
        [*filter(None, [out]), *["-"] * as_json], [], folder, [number and out or None]
    )
    study = Study.open(folder)
    own = (study if target is None else study.for_target(target)).target
    found = own.explanation(model)
    groups = found.per(per) if per else found.groups
    answer = [describe_differences(groups)] if per else found.answer
    if number and number > len(groups):
        raise InputError(f"There is no group {number}. Without --rows, the groups are listed.")
    if out and number:
        save_table(own.labels.sheet(own.rows.with_own_id(groups[number - 1].ids)), out)
    elif out:
        save_table(_flat(groups), out)
    if as_json:
        print_json({"target": own.name, "answer": answer, "groups": [g.as_json() for g in groups]})
    elif out != "-" and not number:
        for sentence in answer:
            say(sentence)
        if groups:
            click.echo()
            print_table(group_table(groups))
        if not per and found.to_label is not None:
            place = groups.index(found.to_label) + 1
            same = "".join(
                f" --{n} {shlex.quote(v)}" for n, v in (("target", target), ("model", model)) if v
            )
            say(f"Next: shiftlab explain {shlex.quote(folder)}{same} --rows {place} --out ask.csv")
