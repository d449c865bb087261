"""Results go to stdout; notes and progress go to stderr."""

import itertools
import json
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click
import pandas as pd
from tqdm import tqdm

from da_core.study.summary import Standing, Summary
from da_core.support.findings import Finding, describe_rest, in_brief
from da_core.writers.tables import guard_notice, suffix_of, table_bytes, write_file

_MOST_SHOWN, _LONGEST_NAME = 3, 56


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def say(text: str, err: bool = False) -> None:
    click.echo(_printable(text), err=err)


def is_verbose() -> bool:
    """Also true for a command that has no --verbose."""
    return bool(click.get_current_context().params.get("verbose", True))


def _with_flag(finding: Finding) -> str:
    """A page has a button for the fix."""
    if (fix := finding.fix) is None or "⟦" in finding.text or fix.option == "label":
        return finding.message
    value = ",".join(map(str, fix.value)) if isinstance(fix.value, list | tuple) else str(fix.value)
    return f"{finding.message} {fix.title}: --{fix.option.replace('_', '-')} {shlex.quote(value)}"


def print_findings(findings: Iterable[Finding]) -> None:
    found = in_brief(findings)
    warnings, notes = [f for f in found if f.is_warning], [f for f in found if not f.is_warning]
    shown = found if is_verbose() else warnings[:_MOST_SHOWN] + notes[:_MOST_SHOWN]
    for finding in shown:
        say(f"{finding.severity.title()}: {_with_flag(finding)}", err=True)
    if len(shown) < len(found):
        say(f"--verbose shows {describe_rest(found, _MOST_SHOWN)}.", err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def print_summary(
    summary: Summary, targets: Sequence[Standing], findings: Sequence[Finding], **more: object
) -> None:
    """As JSON."""
    said = {"notes": list(map(str, findings)), "findings": [own.summary() for own in findings]}
    print_json(
        summary.with_models() | {"targets": [own.as_json() for own in targets]} | said | more
    )


def print_table(table: pd.DataFrame) -> None:
    rows = [[_printable(str(cell)) for cell in row] for row in [table.columns, *table.to_numpy()]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    click.echo()


def short_names(names: Iterable[str]) -> list[str]:
    """Members' names for a table. A long one loses its middle, and they stay distinct."""
    short: list[str] = []
    for name in names:
        name = re.sub(
            r"[^·]*[^· ](\+[^·+]+){2,}", lambda own: f" {own[0].count('+') + 1} sources ", name
        )
        name, half = name.strip(), _LONGEST_NAME // 2
        name = name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"
        numbered = (f"{name} ({number})" for number in itertools.count(2))
        short.append(next(own for own in itertools.chain([name], numbered) if own not in short))
    return short


def save_bytes(content: bytes, path: str) -> None:
    if path == "-":
        click.echo(content, nl=False)
    else:
        write_file(path, content)


def save_table(
    table: pd.DataFrame, path: str, pictures: Sequence[bytes] | None = None, is_exact: bool = False
) -> None:
    print_findings(notices_for(table, path))
    save_bytes(table_bytes(table, suffix_of(path), pictures, is_exact), path)
    if path != "-":
        click.echo(f"Wrote {path}", err=True)


def notices_for(table: pd.DataFrame, path: str) -> list[Finding]:
    is_csv = suffix_of(path) not in ("xlsx", "parquet")
    return list(filter(None, [guard_notice(table)])) if is_csv else []


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """The bar appears with the first report, so a refusal before that stands alone.

    A log gets it only with --verbose.
    """
    is_shown = sys.stderr.isatty() or click.get_current_context().params.get("verbose")
    bars: list[tqdm] = []

    def show(fraction: float, text: str) -> None:
        if not is_shown:
            return
        if not bars:
            style = "{percentage:3.0f}% |{bar:20}| {elapsed}<{remaining} {desc}"
            pace = 0.1 if sys.stderr.isatty() else 2
            bars.append(
                tqdm(total=1000, bar_format=style, mininterval=pace, miniters=0, leave=False)
            )
        bars[0].set_description_str(_printable(text), refresh=False)
        bars[0].update(round(1000 * fraction) - bars[0].n)

    try:
        yield show
    finally:
        for bar in bars:
            bar.close()
