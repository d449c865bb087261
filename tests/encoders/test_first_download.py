"""An encoder's first download, from a mock of the hub on this machine."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

from tests.encoders.test_own_vectors import text_model
from tests.media import sentences

COMMIT = "a" * 40


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path, files = self.path.partition("?")[0], self.server.files
        self.server.asked.append(path)
        if "/tree/" in path:
            about = [
                {"type": "file", "path": n, "size": len(c), "oid": COMMIT} for n, c in files.items()
            ]
        else:
            siblings = [{"rfilename": name, "size": len(own)} for name, own in files.items()]
            about = {"id": "lab/tiny", "sha": COMMIT, "siblings": siblings}
        name = path.partition(f"/resolve/{COMMIT}/")[2]
        content = json.dumps(about).encode() if path.startswith("/api/") else files.get(name)
        is_refused = content is None or name in self.server.refused
        self.send_response(403 if is_refused else 200)
        content = b"" if is_refused else content
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content * (self.command == "GET"))

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    text_model(folder := tmp_path / "model")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    paths = [path for path in folder.rglob("*") if path.is_file()]
    server.files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    server.files |= {"pytorch_model.bin": b"a pickle", "modeling.py": b"code"}
    server.asked, server.refused = [], {"model.safetensors"}
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()


def test_a_download_that_fails_says_so_and_the_next_one_succeeds(hub, tmp_path):
    sentences()[0].to_csv(tmp_path / "task.csv", index=False)
    settings = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "NO_PROXY": "127.0.0.1"}
    settings |= {"HF_HUB_CACHE": str(tmp_path / "models"), "HF_HUB_OFFLINE": "0"}
    command = [
        sys.executable,
        "-m",
        "da_core",
        "run",
        tmp_path / "task.csv",
        "--encoder",
        "lab/tiny",
    ]
    command += ["--method", "pooled", "--out", out := tmp_path / "out.csv"]

    def run():
        return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)

    failed = run()
    assert failed.returncode and not out.exists()
    assert "hub does not give it" in failed.stderr and "Traceback" not in failed.stderr
    hub.refused = set()
    assert (done := run()).returncode == 0, done.stderr
    assert len(pd.read_csv(out)) == len(sentences()[1])
    assert not [path for path in hub.asked if path.endswith((".bin", ".py"))]
