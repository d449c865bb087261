"""`shiftlab inspect`."""

from typing import Any

import click
import pandas as pd

from da_core.cli.options import data_options, json_option, load_dataset
from da_core.cli.output import print_json, print_table
from da_core.report.data import class_table, domain_table, preview_table, role_table
from da_core.study.findings import data_findings


@click.command()
@data_options
@click.option(
    "--target", metavar="NAME", help="The domain to check for. Default: the one with blanks."
)
@json_option
def inspect(as_json: bool, **options: Any) -> None:
    """Show what was read, and each guess made."""
    dataset = load_dataset(options)
    findings = data_findings(dataset, options["target"])
    facts = dataset.summary() | {"findings": [finding.summary() for finding in findings]}
    if as_json:
        print_json(facts)
        return
    click.echo(dataset.describe() + "\n")
    tables = [domain_table(dataset), class_table(dataset), role_table(dataset)]
    tables += [preview_table(dataset, 2, 5), pd.DataFrame({"Notes": list(map(str, findings))})]
    for table in tables:
        if len(table):
            print_table(table)
