"""The option that every command which may embed rows has, and the dashboard too."""

import os

import click


def _use(context: click.Context, _: click.Parameter, device: str | None) -> None:
    """Through the environment, which reaches the training worker as well."""
    if device is not None:
        before = os.environ.get("SHIFTLAB_DEVICE", "")
        context.call_on_close(lambda: os.environ.update(SHIFTLAB_DEVICE=before))
        os.environ["SHIFTLAB_DEVICE"] = device


device_option = click.option(
    "--device",
    callback=_use,
    expose_value=False,
    metavar="NAME",
    help="Where pretrained encoders run: cpu, cuda, cuda:1 or mps. Default: a GPU if there is one.",
)
