"""Results go to stdout; notes and progress go to stderr."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click
import pandas as pd
from tqdm import tqdm

from da_core.support.findings import Finding
from da_core.writers.tables import guard_notice, suffix_of, table_bytes, write_file


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def print_findings(findings: Iterable[Finding]) -> None:
    for finding in dict.fromkeys(findings):
        click.echo(_printable(f"{finding.severity.title()}: {finding.message}"), err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def print_table(table: pd.DataFrame) -> None:
    rows = [[_printable(str(cell)) for cell in row] for row in [table.columns, *table.to_numpy()]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    click.echo()


def save_bytes(content: bytes, path: str) -> None:
    if path == "-":
        click.echo(content, nl=False)
    else:
        write_file(path, content)
        click.echo(f"Wrote {path}", err=True)


def save_table(
    table: pd.DataFrame, path: str, pictures: Sequence[bytes] | None = None, is_exact: bool = False
) -> None:
    if suffix_of(path) not in ("xlsx", "parquet"):
        print_findings(filter(None, [guard_notice(table)]))
    save_bytes(table_bytes(table, suffix_of(path), pictures, is_exact), path)


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """The bar appears with the first report, so a refusal before that stands alone."""
    bars: list[tqdm] = []

    def show(fraction: float, text: str) -> None:
        if not bars:
            style = "{percentage:3.0f}% |{bar:20}| {elapsed}<{remaining} {desc}"
            pace = 0.1 if sys.stderr.isatty() else 2
            bars.append(tqdm(total=1000, bar_format=style, mininterval=pace, miniters=0))
        bars[0].set_description_str(_printable(text), refresh=False)
        bars[0].update(round(1000 * fraction) - bars[0].n)

    try:
        yield show
    finally:
        for bar in bars:
            bar.close()
