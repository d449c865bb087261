"""What the dashboard's server needs. It must start listening at once, so nothing here is slow."""

# ruff: noqa: F401
from da_core.support.files import ASSETS
from da_core.support.preloading import preload

LOOPBACK = ("127.0.0.1", "localhost", "::1")
