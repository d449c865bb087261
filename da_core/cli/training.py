"""`shiftlab run`, `shiftlab retrain` and `shiftlab methods`."""

import shlex
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Any

import click
import pandas as pd

from da_core.cli import options as shared
from da_core.cli.output import (
    notices_for,
    print_findings,
    print_summary,
    print_table,
    progress_bar,
    save_bytes,
    say,
    short_names,
)
from da_core.dataset.dataset import Dataset
from da_core.dataset.revision import REVISABLE
from da_core.ensemble.combine import Ensemble
from da_core.ensemble.shares import NAMED_SHARES, Shares
from da_core.ensemble.voting import RULES
from da_core.methods.catalog import CATALOG, method_info
from da_core.report.answer import (
    HOW,
    describe_task,
    describe_truth,
    headline,
    other_figures,
)
from da_core.report.drafts import describe_drafts
from da_core.report.html import html_report
from da_core.report.tables import (
    DIVERGENCE_HELP,
    all_models,
    describe_threshold,
    readable_leaderboard,
    submission_table,
    with_commonest,
)
from da_core.review.loop import SCORED_ROWS
from da_core.study.outputs import check_output
from da_core.study.running import ENSEMBLE_OPTIONS
from da_core.study.study import Study
from da_core.study.summary import Summary
from da_core.support.errors import InputError, NotApplicableError
from da_core.support.findings import Finding
from da_core.training.recipes import RECIPES
from da_core.writers.tables import suffix_of, table_bytes

_OUTPUTS = ("out", "out_all", "out_members", "out_reliance", "to_label", "report")
_MOST_TARGETS = 3
_TRAINING = ("recipe", "encoder", "add_labels", "new_classes", "saw_labels", "jobs", "scheduler")
_SETUP = ("target", "sources", "preprocessing", "labels_per_class", "seed", "folds")


def _study_and_data(options: dict[str, Any]) -> tuple[Study, Dataset | None]:
    if options["study"] and not options["files"] and not options["demo"]:
        shared.refuse_reading_options(
            options | dict.fromkeys(REVISABLE), "the study's data is already read"
        )
        return Study.open(options["study"]), None
    predictions = [file for _, file in options["add_predictions"]]
    dataset, folder = shared.load_dataset(options, predictions), options["study"]
    if folder is None:  # the context removes it even after Ctrl-C
        folder = click.get_current_context().with_resource(TemporaryDirectory(prefix="shiftlab-"))
    return Study(folder), dataset


def _parse_shares(text: str | None) -> Shares:
    if text is None or text in NAMED_SHARES:
        return text
    try:
        return {n: float(share) for n, _, share in (p.rpartition("=") for p in text.split(","))}
    except ValueError:
        raise InputError("--shares is even, estimated, or a list such as cat=3,dog=1.") from None


def _run(options: dict[str, Any]) -> tuple[Study, list[Summary]]:
    options = options | {"shares": _parse_shares(options["shares"])}
    methods, (study, dataset) = shared.parse_methods(options["methods"]), _study_and_data(options)
    passed_on = [*_SETUP, *_TRAINING, *ENSEMBLE_OPTIONS, *(REVISABLE if dataset is None else ())]
    with progress_bar() as show:
        return study, study.run(
            dataset,
            methods=methods,
            add_predictions=options["add_predictions"],
            progress=show,
            notify=lambda text: say(text, err=True),
            **shared.given(options, passed_on),
        )


def _print_start(study: Study, summary: Summary, options: dict[str, Any], as_json: bool) -> None:
    """With no label to learn from, the study is all that there is to write."""
    why = study.target.planner(encoder=options["encoder"]).why_untrainable
    if not options["study"]:
        raise NotApplicableError(why)
    say(describe_task(study), err=as_json or "-" in options.values())
    print_findings(summary.findings)
    if as_json:
        print_summary(summary, study.standings(), summary.findings, notes=[why])
    else:
        click.echo(
            f"No row is labelled yet. {why}\nNext: shiftlab review {study.path} --out ask.csv"
        )


def _write_outputs(study: Study, ensemble: Ensemble, options: dict[str, Any]) -> list[Finding]:
    """Returns what there is to say about the files."""
    left_out = [f"p_{code}" for code in study.task.tallied if study.task.has_codes]
    left_out *= options["no_probabilities"]
    tables = {
        "out": lambda: study.predictions(probabilities=not options["no_probabilities"]),
        "out_all": lambda: study.finished().drop(columns=left_out, errors="ignore"),
        "out_members": study.all_predictions,
        "out_reliance": lambda: study.reliance(ensemble),
        "to_label": lambda: study.rows_to_label(20),
    }
    findings = []
    for name, path in shared.given(options, _OUTPUTS).items():
        if name in tables:
            findings += notices_for(table := tables[name](), path)
            content = table_bytes(table, suffix_of(path), is_exact=name == "out_all")
        else:
            content = html_report(study, ensemble).encode()
        check_output(path, study.path)  # a folder's files are known only now
        save_bytes(content, path)
    return findings


def _print_scores(study: Study, ensemble: Ensemble) -> None:
    click.echo(f"\n{HOW}: {' '.join(other_figures(ensemble))}\n")
    _print_board(readable_leaderboard(with_commonest([ensemble, *study.members])))
    click.echo(f"Divergence: {DIVERGENCE_HELP}\n")
    title = f"Ensemble ({ensemble.rule}): the members that vote"
    print_table(pd.DataFrame({title: short_names(ensemble.summary()["members"])}))


def _print_board(board: pd.DataFrame) -> None:
    print_table(board.assign(Model=short_names(board.Model)))


def _how_good(summary: Summary) -> str:
    sentences = [
        headline(summary),
        describe_threshold(summary.ensemble) if summary.ensemble else "",
        describe_truth(summary.test_accuracy),
    ]
    return " ".join(filter(None, sentences))


def _next_command(summary: Summary, options: dict[str, Any]) -> str:
    folder = shlex.quote(options["study"] or "")
    if summary.needs_random_rows and (options["study"] or shared.given(options, _OUTPUTS)):
        count = min(SCORED_ROWS, summary.rows - summary.labels)
        name = folder if options["study"] else "work"
        start = "" if options["study"] else "run it again with --study work, then: "
        return (
            f"Next, to learn how good the labels are, answer {count} random rows: {start}"
            f"shiftlab review {name} --random {count} --out ask.csv"
        )
    if not shared.given(options, _OUTPUTS):
        return "Next: to write the labels, run it again with --out-all labelled.csv"
    if not options["study"]:
        return (
            "Next: to prove the labels, run it again with --study work, then: shiftlab review work"
        )
    if summary.stage == "done":
        return f"Next, when more rows come: shiftlab add {folder} FILE --out-all labelled.csv"
    return f"Next, to prove the labels: shiftlab review {folder} --out ask.csv"


@shared.command(
    *("--out-all", "--study", "--label", "--target", "--classes", "--draft", "--random-labels"),
    *("--sources", "--method", "--rule", "--encoder", "--report"),
)
@shared.data_options
@click.option(
    "--target",
    metavar="NAME",
    help="The domain to label, or several as A,B. Default: the one with blanks.",
)
@shared.training_options
@click.option("--folds", type=int, help="The most folds for the estimate, 2 to 10. Default: 5.")
@click.option("--add-labels", metavar="FILE", help="Ids and labels of rows that you picked.")
@shared.new_classes_option
@shared.prediction_options
@click.option(
    "--rule", type=click.Choice(list(RULES)), help="Another voting rule than the recipe's."
)
@click.option("--suggest/--no-suggest", default=None, help="Vote among the best 3 to 6 members.")
@click.option("--calibrate/--no-calibrate", default=None, help="Calibrate the confidence.")
@click.option("--shares", help="Class shares as a prior: even, estimated, or cat=3,dog=1.")
@click.option(
    "--positive", metavar="CLASS", help="Of two classes, the one to find. Default: the rarer."
)
@click.option("--threshold", type=float, help="The probability from which it is predicted.")
@click.option(
    "--cost", type=float, help="Set the threshold: one miss is worth so many false alarms."
)
@click.option("--recall", type=float, help="Set the threshold: the share of that class to find.")
@click.option(
    "--out-reliance", metavar="FILE", help="Write how much each column is relied on as CSV."
)
@click.option("--study", metavar="DIR", help="Keep the work here. Without files, use its data.")
@click.option("--out", metavar="FILE", help="Write the predictions as CSV; - for stdout.")
@shared.out_all_option
@click.option("--no-probabilities", is_flag=True, help="Leave out the p_<class> columns.")
@click.option("--out-members", metavar="FILE", help="Write every member's predictions as CSV.")
@click.option("--to-label", metavar="FILE", help="Write the 20 rows most worth labelling as CSV.")
@click.option("--report", metavar="FILE", help="Write a self-contained HTML report.")
@shared.verbose_option
@shared.json_option
def run(as_json: bool, **options: Any) -> None:
    """Label the rows that have no label.

    For example: shiftlab run old.csv new.csv --out-all labelled.csv --study work
    """
    shared.gather_predictions(options)
    inputs = [*options["files"], options["truth"], options["add_labels"]]
    inputs += [file for _, file in options["add_predictions"]]
    outputs = list(shared.given(options, _OUTPUTS).values())
    shared.check_outputs(
        [*outputs, "-"] if as_json else outputs, inputs, options["study"], [options["to_label"]]
    )
    study, summaries = _run(options)
    summary = next(own for own in summaries if own.name == study.target.name)
    if (ensemble := summary.ensemble) is None:
        _print_start(study, summary, options, as_json)
        return
    is_told, notices = not as_json and "-" not in outputs, _write_outputs(study, ensemble, options)
    say(describe_task(study), err=not is_told)
    print_findings([*summary.findings, *notices])
    if files := [path for path in outputs if path != "-"]:
        say(f"Wrote {', '.join(files)}", err=True)
    if as_json:
        print_summary(summary, study.standings(), summary.findings)
        return
    for own in summaries if options["verbose"] else summaries[:_MOST_TARGETS]:
        say((f"'{own.name}': " if summaries[1:] else "") + _how_good(own), err=not is_told)
    for line in describe_drafts(summary.drafts):
        say(line, err=not is_told)
    say(_next_command(summary, options), err=not is_told)
    if options["verbose"] and is_told:
        _print_scores(study, ensemble)
        if options["recipe"] and RECIPES[options["recipe"]].has_submission:
            print_table(submission_table(study.members, ensemble))


@click.command()
@click.argument("folder", metavar="STUDY")
@shared.worker_options
def retrain(folder: str, **options: Any) -> None:
    """Bring every member and saved ensemble up to date with the labels."""
    study = Study.open(folder)
    with progress_bar() as show:
        study.retrain(progress=show, **options)
    print_findings(study.findings)
    if not study.members:
        raise InputError(f"{folder} has no member yet. Train some: shiftlab run --study {folder}")
    _print_board(readable_leaderboard(all_models(study), measure=study.target.measure))


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
def methods(names: Sequence[str]) -> None:
    """List the methods, or the parameters of the named ones."""
    if not names:
        rows = [(info.name, info.family, info.description) for info in CATALOG.values()]
        print_table(pd.DataFrame(rows, columns=["Method", "Family", "Description"]))
    for info in map(method_info, names):
        click.echo(f"{info.title}: {info.description}\n")
        table = [(p.name, p.default, p.allowed, p.help) for p in info.parameters]
        print_table(pd.DataFrame(table, columns=["Parameter", "Default", "Allowed", "Meaning"]))
