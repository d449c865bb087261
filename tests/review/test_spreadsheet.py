"""A sheet's round trip through a real spreadsheet program, where one is installed."""

import shutil
import subprocess

import pandas as pd
import pytest

from da_core import Study, write_table

IDS = ["007", "7", "1e5", "1-2", "123456789012345678", "123456789012345679", "=1+1", "8.20"]


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed.")
@pytest.mark.parametrize("sent", ["csv", "xlsx"])
def test_every_answer_finds_its_row(tmp_path, sent):
    texts = [f'Zoë wrote:\n"it is {n}, or; so"' for n in range(16)]
    table = pd.DataFrame({"id": [*"abcdefgh", *IDS], "text": texts})
    table["label"] = ["01", "été"] * 4 + [""] * 8
    answers = dict(zip(IDS, ["01", "été", "été", "01"] * 2, strict=True))
    sheet = Study().load(table).labels.sheet(IDS)
    write_table(sheet.assign(label=answers.values())[::-1], file := tmp_path / f"ask.{sent}")
    for kind in ("ods", "xlsx", "csv:Text - txt - csv (StarCalc):59,34,76"):
        profile, out = (
            f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}",
            tmp_path / kind[:3],
        )
        command = ["soffice", profile, "--headless", "--convert-to", kind, "--outdir", out, file]
        # With no import dialog, nothing tells it that the CSV is UTF-8.
        command += ["--infilter=CSV:44,34,76"] * (sent == "csv")
        subprocess.run(command, check=True, capture_output=True)
        assert Study().load(table).add_labels(next(out.iterdir())).added_labels == answers
