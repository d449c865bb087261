"""What was understood of the data, for the Data page and `shiftlab inspect`."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from da_core.dataset.dataset import Dataset
from da_core.dataset.loading import to_tables
from da_core.readers.dispatch import files_and_sheets
from da_core.readers.options import ReadOptions
from da_core.study.target import Target
from da_core.support.errors import InputError
from da_core.support.text import counted, listed
from da_core.task.preprocessing import describe_steps, parse_steps, resolve_steps
from da_core.task.setup import SetupRecord
from da_core.writers.tables import side_by_side


def domain_table(dataset: Dataset) -> pd.DataFrame:
    rows = [
        (d.name, len(d), int(d.labelled.sum()), int((~d.labelled).sum()), int(d.hidden.sum()))
        for d in dataset.domains
    ]
    table = pd.DataFrame(rows, columns=["Domain", "Rows", "Labelled", "Unlabelled", "With truth"])
    return table if table["With truth"].any() else table.drop(columns="With truth")


def class_table(dataset: Dataset) -> pd.DataFrame:
    counts = dataset.class_counts().reset_index(drop=True)
    return side_by_side(pd.Series(dataset.tallied, name="Class"), counts)


def role_table(dataset: Dataset) -> pd.DataFrame:
    roles = {pair[0]: pair[1] for pair in dataset.schema.roles}
    roles |= dict.fromkeys(dataset.draft_columns, "draft")
    names = {role: [name for name, own in roles.items() if own == role] for role in roles.values()}
    return pd.DataFrame({"Role": list(names), "Columns": [listed(n) for n in names.values()]})


def preview_table(dataset: Dataset, rows: int, features: int) -> pd.DataFrame:
    """Rows of different classes from each domain. Truth that is kept for scoring stays blank."""
    parts = []
    for domain in dataset.domains:
        labels = np.where(domain.labelled, domain.labels, "")
        firsts = np.sort(np.unique(labels, return_index=True)[1])
        shown = pd.unique(np.concatenate([firsts, np.arange(min(rows, len(domain)))]))[:rows]
        about = pd.DataFrame(
            {"Domain": domain.name, "Id": domain.ids[shown], "Label": labels[shown]}
        )
        parts.append(side_by_side(about, dataset.table(domain, shown, features)))
    return pd.concat(parts, ignore_index=True)


def describe_setup(record: SetupRecord) -> str:
    setup = record.setup
    facts = [
        f"{setup.target} from {', '.join(setup.sources or ()) or 'no source'}",
        f"preprocessing {describe_steps(parse_steps(setup.preprocessing))}",
    ]
    if setup.labels_per_class is not None:
        facts.append(f"{setup.labels_per_class} labels a class")
    facts += [f"seed {setup.seed}", f"data {record.dataset[:6]}", counted(record.members, "member")]
    return " · ".join(facts)


def template_table() -> pd.DataFrame:
    """A small task in the one-table form, to copy."""
    random, rows = np.random.default_rng(0), list[tuple[object, ...]]()
    for domain, offset in (("farm A", 0.0), ("farm B", 0.4), ("new farm", 1.0)):
        for number in range(12):
            label, centre = (("apple", (7.5, 160)), ("plum", (4.5, 70)))[number % 2]
            width, weight = np.round(centre + random.normal(offset, 1, 2) * (0.6, 12), 1)
            shown = label if domain != "new farm" or number < 4 else ""
            rows.append((domain, f"fruit {len(rows) + 1}", shown, width, weight))
    return pd.DataFrame(rows, columns=["domain", "id", "label", "width", "weight"])


def describe_preprocessing(steps: str) -> str:
    return describe_steps(parse_steps(steps)).capitalize()


def preprocessing_in_use(target: Target) -> str:
    if target.dataset.schema.texts or target.dataset.schema.pictures:
        return "chosen for each encoder"
    return describe_steps(resolve_steps(target.task.preprocessing, target.task.features))


def columns_and_parts(files: list[Any], options: dict[str, Any]) -> tuple[list[str], list[str]]:
    """Of files that cannot be loaded: as much as can be told of their columns and their sheets."""
    columns, parts = list[str](), list[str]()
    with suppress(InputError):
        parts = files_and_sheets(files)
        columns = to_tables(files, ReadOptions(**options), [])[0].names
    return columns, parts
