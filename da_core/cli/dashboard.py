"""Starting the dashboard."""

import runpy
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Sequence
from os import environ
from urllib.parse import urlsplit

from da_core.support.errors import InputError
from da_core.support.files import APP_FOLDER
from da_core.support.preloading import preload

LOOPBACK = ("127.0.0.1", "localhost", "::1")
_FIRST_PORT = 8501


def _free_port(host: str, wanted: int | None) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in [wanted] if wanted else range(_FIRST_PORT, _FIRST_PORT + 100):
        try:
            socket.create_server((host, port), family=family).close()
        except OSError as error:
            reason = (error.strerror or "").partition(" (")[0]
        else:
            return port
    raise InputError(f"Cannot listen on {host}, port {port}: {reason}. Change --port or --host.")


def _open_when_ready(host: str, port: int) -> None:
    host = "127.0.0.1" if host in ("0.0.0.0", "::") else host
    for _ in range(600):
        try:
            socket.create_connection((host, port), 1).close()
        except OSError:
            time.sleep(0.1)
        else:
            webbrowser.open(f"http://{f'[{host}]' if ':' in host else host}:{port}")
            return


def host_name(address: str) -> str:
    """Streamlit compares the bare name: with no scheme, port or brackets."""
    if address.count(":") > 1 and "[" not in address and "//" not in address:
        return address
    try:
        return urlsplit(address if "//" in address else f"//{address}").hostname or address
    except ValueError:
        raise InputError(
            f"--allow-host takes a name such as lab.example.org, not '{address}'."
        ) from None


def serve(host: str, port: int | None, allowed_hosts: Sequence[str], open_browser: bool) -> None:
    """Run Streamlit in this process, so that ending the command ends the server."""
    host = host.strip("[]")
    port = _free_port(host, port)
    flags = [f"--server.address={host}", f"--server.port={port}", "--server.headless=true"]
    if allowed_hosts or host not in LOOPBACK:
        environ["SHIFTLAB_SHARED"] = "1"
        flags += [f"--server.allowedHosts={host_name(name)}" for name in allowed_hosts or ["*"]]
    if open_browser:
        threading.Thread(target=_open_when_ready, args=(host, port), daemon=True).start()
    preload("streamlit.web.cli")
    sys.argv = ["streamlit", "run", str(APP_FOLDER / "app.py"), *flags]
    runpy.run_module("streamlit", run_name="__main__")
