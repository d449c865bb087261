"""`shiftlab inspect`."""

from typing import Any

import click
import pandas as pd

from da_core.cli.options import data_options, json_option, load_dataset
from da_core.cli.output import print_json, print_table
from da_core.report.data import class_table, domain_table, preview_table, role_table


@click.command()
@data_options
@json_option
def inspect(as_json: bool, **options: Any) -> None:
    """Show what was read, and each guess made."""
    dataset = load_dataset(options)
    facts = dataset.summary()
    if as_json:
        print_json(facts)
        return
    click.echo(dataset.describe() + "\n")
    tables = [domain_table(dataset), class_table(dataset), role_table(dataset)]
    tables += [preview_table(dataset, 2, 5), pd.DataFrame({"Notes": dataset.notes})]
    for table in tables:
        if len(table):
            print_table(table)
