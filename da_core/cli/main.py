"""The entry point: subcommands, and errors as one plain message."""

import _thread
import contextvars
import os
import signal
import sys
import threading
import warnings
from collections.abc import Sequence
from importlib import import_module

import click

from da_core.cli.dashboard import serve
from da_core.cli.device import device_option
from da_core.support.errors import ShiftLabError
from da_core.support.wording import front_end

BAD_INPUT = 2
INTERRUPTED = 130
_MODULES = {
    "run": "training",
    "review": "review",
    "add": "adding",
    "explain": "explaining",
    "predict": "sharing",
    "inspect": "reading",
    "methods": "training",
    "labels": "editing",
    "retrain": "training",
    "manage": "editing",
    "similar": "editing",
    "export": "sharing",
    "import": "sharing",
    "benchmark": "benchmark",
}


class _Commands(click.Group):
    """Each command is imported when it is asked for, so that the dashboard starts sooner."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        found = vars(import_module(f"da_core.cli.{_MODULES[cmd_name]}")).values()
        return next(c for c in found if isinstance(c, click.Command) and c.name == cmd_name)


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option("--port", type=click.IntRange(1, 65535), help="Default: 8501, or the next free one.")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
@click.option("--host", default="127.0.0.1", help="The address to listen on. Default: loopback.")
@click.option(
    "--allow-host",
    multiple=True,
    metavar="NAME",
    help="A name that visitors reach the server by, such as a proxy's. Turns shared mode on.",
)
@device_option
@click.version_option(package_name="shiftlab")
@click.pass_context
def shiftlab(
    context: click.Context, port: int | None, no_browser: bool, host: str, allow_host: Sequence[str]
) -> None:
    """Label a new data set from related ones. With no command, open the dashboard."""
    if context.invoked_subcommand is None:
        serve(host, port, allow_host, open_browser=not no_browser)


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a console may not have a user's characters
            stream.reconfigure(errors="backslashreplace")
    return contextvars.copy_context().run(_run, arguments)


def _run(arguments: Sequence[str] | None) -> int:
    front_end.set("shell")
    try:
        code = shiftlab.main(
            arguments, "shiftlab", standalone_mode=False, windows_expand_args=False
        )
        return int(code or 0)
    except click.ClickException as error:
        click.echo(f"Error: {error.format_message()} See --help.", err=True)
    except ShiftLabError as error:
        click.echo(f"Error: {error}", err=True)
    except MemoryError:
        click.echo("Error: The data does not fit in memory. Use fewer rows or features.", err=True)
    except (click.Abort, KeyboardInterrupt):
        click.echo(
            "Stopped. What had finished is kept in --study or a benchmark's --out.", err=True
        )
        return INTERRUPTED
    return BAD_INPUT


def _interrupt_again(swallowed: "sys.UnraisableHookArgs") -> None:
    """Python drops an interrupt that arrives while some object is being finalised."""
    if swallowed.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, _thread.interrupt_main, [signal.SIGTERM]).start()
    else:
        sys.__unraisablehook__(swallowed)


def console() -> None:
    # POT would spend seconds on importing PyTorch, which it does not need here.
    os.environ.setdefault("POT_BACKEND_DISABLE_PYTORCH", "1")
    # OpenBLAS's idle threads would spin for 2^26 cycles, on the cores that other work needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    if not sys.warnoptions:  # what users need to know comes as a finding
        warnings.simplefilter("ignore")
    # So that a command that is told to end removes its temporary files, as after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.unraisablehook = _interrupt_again
    code = main()
    if code == INTERRUPTED:
        # Solver threads may still be running, and they abort an interpreter that shuts down.
        sys.stderr.flush()
        os._exit(code)
    sys.exit(code)
