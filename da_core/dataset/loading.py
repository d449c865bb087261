"""The one way in, for the Data page, the command line and Python."""

from dataclasses import asdict, replace
from typing import Any

from da_core.dataset.assemble import assemble
from da_core.dataset.dataset import Dataset
from da_core.dataset.revision import without_leaks
from da_core.dataset.truth import with_truth
from da_core.readers.options import ReadOptions, known_options
from da_core.support.findings import Finding
from da_core.tables.opening import file_name, is_file, to_tables


def load_data(data: Any, *, truth: Any = None, **options: Any) -> Dataset:
    """Read domains from files, a DataFrame, or a mapping of domain names to data.

    `data` is a path, an open binary file, a list of those, a DataFrame, or a mapping whose
    values are any of these, an array, an `(X, y)` pair, or a list of such parts. `truth` is a
    table of ids and labels, used for scoring only. `options` are those of the command line:
    label, domain, id, ignore, keep, group, categorical, date_order, map_labels, text, image,
    missing, no_label, merge, leave_out, shared_columns, header, delimiter, decimal, encoding,
    classes and split_by.
    """
    settings = ReadOptions(**known_options(ReadOptions, options))
    notes: list[Finding] = []
    dataset = without_leaks(assemble(to_tables(data, settings, notes), settings, notes))
    if truth is not None:
        dataset = with_truth(dataset, truth, settings)
    files = list(data) if isinstance(data, list | tuple) else [data]
    if not all(map(is_file, files)):
        return dataset
    given = {name: value for name, value in asdict(settings).items() if name in options}
    given = {name: value for name, value in given.items() if value != getattr(ReadOptions, name)}
    given |= {"classes": dataset.schema.classes} if dataset.schema.classes else {}
    given |= {"truth": file_name(truth)} if is_file(truth) else {}
    return replace(dataset, read_with={"data": list(map(file_name, files)), **given})
