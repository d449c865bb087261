"""Options that several commands share, and their parsing."""

import os
from collections.abc import Callable, Sequence
from dataclasses import fields
from glob import glob
from pathlib import Path
from typing import Any

import click

from da_core.cli.device import device_option
from da_core.dataset.dataset import Dataset
from da_core.dataset.demo import load_demo
from da_core.dataset.loading import load_beside
from da_core.evaluation.measures import MEASURES
from da_core.readers.options import ReadOptions
from da_core.study.outputs import check_output
from da_core.support.errors import InputError
from da_core.training.recipes import RECIPES, Wanted

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _together(*options: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def _as_list(_: click.Context, __: click.Parameter, values: Sequence[str]) -> list[str] | None:
    return list(values) or None


def _split(_: click.Context, __: click.Parameter, values: Sequence[str]) -> list[str] | None:
    return [part.strip() for value in values for part in value.split(",")] or None


def expanded(_: click.Context, __: click.Parameter, names: Sequence[str]) -> tuple[str, ...]:
    """Windows leaves *.csv to the program. Only files are expanded, and no option's value."""
    matches = (sorted(glob(name)) if os.name == "nt" else [] for name in names)  # noqa: PTH207
    return tuple(f for name, found in zip(names, matches, strict=True) for f in found or [name])


def list_option(*names: str, help: str) -> Decorator:
    """Comma-separated or repeated; None when it is absent."""
    return click.option(*names, multiple=True, callback=_split, metavar="A,B", help=help)


reading_options = _together(
    click.option(
        "--label",
        metavar="COLUMN",
        help="The label column, or several that hold codes: A,B,C. Or 'none'.",
    ),
    click.option("--codes", metavar="SIGN", help="What joins several codes in a label, or 'none'."),
    click.option("--domain", metavar="COLUMN", help="The column that names each row's domain."),
    click.option("--id", metavar="COLUMN", help="The column of row ids."),
    click.option(
        "--draft",
        multiple=True,
        callback=_as_list,
        metavar="COLUMN[:CONFIDENCE]",
        help="A column of a model's or a vendor's labels, to check and improve; repeatable.",
    ),
    list_option("--ignore", help="Columns to leave out."),
    list_option("--categorical", help="Columns of codes to read as categories."),
    click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy", "ymd"]),
        help="For dates such as 01/02/2024.",
    ),
    click.option(
        "--map-labels",
        metavar="OLD=NEW,...",
        help="Merge or rename classes. OLD may be 1-4, >0 or *.",
    ),
    click.option(
        "--random-labels/--no-random-labels",
        default=None,
        help="The target's labelled rows were picked at random, so they speak for the others.",
    ),
    list_option("--keep", help="Columns to use though ShiftLab would leave them out."),
    click.option("--group", metavar="COLUMN", help="Rows that share its value belong together."),
    list_option("--text", help="Columns of free text, if they are not recognised."),
    click.option("--image", metavar="COLUMN", help="The column of picture paths, or 'none'."),
    list_option("--missing", help="More markers of a missing value: -9, or age=0 for one column."),
    list_option("--no-label", help="Labels that mean 'unlabelled'; '' keeps every label."),
    list_option("--merge", help="Domains to join under the first name."),
    list_option("--leave-out", help="Files or sheets not to read."),
    click.option(
        "--shared-columns",
        is_flag=True,
        default=None,
        help="Use only the columns that all files have.",
    ),
    click.option(
        "--header/--no-header", default=None, help="Whether the first row names the columns."
    ),
    click.option("--delimiter", help="One character, 'tab', 'space' or 'none'."),
    click.option("--decimal", help="The decimal mark, '.' or ','."),
    click.option("--encoding", help="The text encoding, such as cp1251."),
)
data_options = _together(
    click.argument("files", nargs=-1, metavar="FILE...", callback=expanded),
    click.option("--demo", is_flag=True, help="Use the digit demo instead of files."),
    click.option(
        "--classes",
        metavar="A,B|FILE",
        help="The classes' names, or a file of names and descriptions. No label is then needed.",
    ),
    click.option(
        "--split-by",
        metavar="COLUMN[:UNIT]",
        help="Make domains of a column's values, or of its dates by day, week, month or year.",
    ),
    click.option("--truth", metavar="FILE", help="Ids and true labels, for scoring only."),
    reading_options,
)
worker_options = _together(
    click.option("--jobs", type=int, help="Cores to use. Default: all."),
    click.option("--scheduler", metavar="ADDRESS", help="Send the work to this Dask cluster."),
    device_option,
)
training_options = _together(
    list_option("--sources", help="The source domains. Default: all others."),
    click.option(
        "--recipe",
        type=click.Choice(list(RECIPES)),
        help="auto: the best mix (default). quick: four classics. paper: the 2014 winner.",
    ),
    click.option(
        "--method",
        "methods",
        multiple=True,
        metavar="NAME[:KEY=VALUE,...]",
        help="A method to train; repeatable. See: shiftlab methods.",
    ),
    click.option(
        "--labels-per-class",
        type=int,
        metavar="K",
        help="Hide the target's other labels, and score against them.",
    ),
    click.option(
        "--encoder",
        multiple=True,
        callback=_as_list,
        metavar="NAME",
        help="For text or pictures: fast, best, a hub name, a folder or ngrams; repeatable.",
    ),
    click.option(
        "--metric",
        type=click.Choice(list(MEASURES)),
        help="What the models are scored and steered by. Default: accuracy.",
    ),
    click.option("--preprocessing", metavar="STEPS", help="For example sqrt,unit. Default: auto."),
    click.option("--seed", type=int, help="Fixes the label draw and the folds. Default: 0."),
    worker_options,
)
prediction_options = _together(
    click.option(
        "--add-predictions",
        multiple=True,
        metavar="[NAME=]FILE",
        help="Another model's labels or probabilities by id, as a draft; repeatable.",
    ),
    click.option(
        "--saw-labels/--saw-no-labels",
        default=None,
        help="Whether that model saw the labelled target rows.",
    ),
)
new_classes_option = list_option("--new-classes", help="Labels to accept as new classes.")
out_all_option = click.option(
    "--out-all",
    metavar="FILE",
    help="Write every target row with its final label: CSV, .xlsx or .parquet.",
)
verbose_option = click.option("--verbose", is_flag=True, help="Print every note and every score.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


class LeadingCommand(click.Command):
    """Its --help has the few options that most people need, and --help-all has every one."""

    def __init__(self, *arguments: Any, leading: Sequence[str], **more: Any) -> None:
        super().__init__(*arguments, **more)
        self.leading = leading
        how: dict[str, Any] = {"is_flag": True, "is_eager": True, "expose_value": False}
        self.params.append(
            click.Option(["--help-all"], callback=self._help_all, hidden=True, **how)
        )

    def _help_all(self, context: click.Context, _: click.Parameter, is_asked: bool) -> None:
        if is_asked:
            context.meta["all options"] = True
            click.echo(context.get_help())
            context.exit()

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        records = {own.opts[0]: own.get_help_record(ctx) for own in self.get_params(ctx)}
        with formatter.section("Options"):
            formatter.write_dl(list(filter(None, map(records.pop, self.leading))))
        others = list(filter(None, records.values()))
        if ctx.meta.get("all options"):
            with formatter.section("More options"):
                formatter.write_dl(others)
        else:
            formatter.write_paragraph()
            formatter.write_text(f"--help-all shows {len(others)} more options.")


def command(*leading: str) -> Decorator:
    return click.command(cls=LeadingCommand, leading=leading)


def given(options: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: options[name] for name in names if options.get(name) is not None}


def _named_file(text: str) -> tuple[str | None, str]:
    name, _, file = text.partition("=")
    return (name, file) if file and not Path(text).exists() else (None, text)


def gather_predictions(options: dict[str, Any]) -> None:
    """Make `add_predictions` pairs of a name and a file. A `draft` that is a file joins them."""
    in_files = [own for own in options["draft"] or () if Path(_named_file(own)[1]).is_file()]
    options["add_predictions"] = list(map(_named_file, [*options["add_predictions"], *in_files]))
    options["draft"] = [own for own in options["draft"] or () if own not in in_files] or None


def read_options(options: dict[str, Any]) -> dict[str, Any]:
    return given(options, [field.name for field in fields(ReadOptions)])


def refuse_reading_options(options: dict[str, Any], reason: str) -> None:
    if unused := [*read_options(options), *given(options, ["truth"])]:
        raise InputError(f"--{unused[0].replace('_', '-')} needs data files: {reason}.")


def load_dataset(options: dict[str, Any], predictions: Sequence[str] = ()) -> Dataset:
    if bool(options["files"]) == options["demo"]:
        raise InputError("Give data files or --demo, one of the two.")
    if options["demo"]:
        refuse_reading_options(options, "the demo is no file")
        return load_demo()
    files = list(options["files"])
    return load_beside(predictions, files, truth=options["truth"], **read_options(options))


def parse_methods(specifications: Sequence[str]) -> Wanted:
    wanted: Wanted = []
    for specification in specifications:
        name, _, settings = specification.partition(":")
        pairs = [setting.partition("=") for setting in settings.split(",") if setting]
        if not all(sign for _, sign, _ in pairs):
            raise InputError(
                f"--method '{specification}' is not NAME:KEY=VALUE,KEY=VALUE. Join a list with +."
            )
        wanted.append((name, {key.strip().replace("-", "_"): value for key, _, value in pairs}))
    return wanted


def check_outputs(
    outputs: Sequence[str],
    inputs: Sequence[str | None],
    study: str | None = None,
    sheets: Sequence[str | None] = (),
) -> None:
    """Refuse before the work is done, not after. '-' is stdout. Some outputs are `sheets`."""
    read = [Path(name).expanduser().resolve() for name in inputs if name]
    written = [Path(name).expanduser().resolve() for name in outputs]
    for name, path in zip(outputs, written, strict=True):
        if written.count(path) > 1:
            place = "stdout" if name == "-" else name
            raise InputError(f"Two outputs would go to {place}. Give each a file of its own.")
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"{name} cannot be written. Name a file in a folder that exists.")
        if path in read:
            raise InputError(f"{name} is also an input, and would be lost. Choose another name.")
        check_output(name, study, name in sheets)
