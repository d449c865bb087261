"""Input that must be refused quickly and plainly."""

import gzip
import os
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import io as matlab
from sklearn.datasets import dump_svmlight_file

from da_core import InputError, Study, load_data
from da_core.readers import limits
from da_core.readers.containers import Unpacker
from da_core.readers.table import InputFile
from tests.conftest import wait_until
from tests.shifted import blobs, one_table


def test_the_limits_leave_ample_room():
    limits.check_shape("big", 400_000, 1_024)
    assert len(load_data(blobs(classes=600, rows=2)).classes) == 600


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "npz", "mat", "zip"])
def test_an_empty_file(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").touch()
    with pytest.raises(InputError, match=f"a.{suffix} is empty"):
        load_data(tmp_path / f"a.{suffix}")


@pytest.mark.parametrize("suffix", ["csv.gz", "xlsx", "parquet", "npz", "npy", "mat", "csv.zip"])
def test_a_truncated_file(tmp_path, suffix):
    path, table, x = tmp_path / f"a.{suffix}", one_table()[0], blobs()["s0"][0]
    {
        "xlsx": table.to_excel,
        "parquet": table.to_parquet,
        "npz": lambda p: np.savez(p, X=x),
        "npy": lambda p: np.save(p, x),
        "mat": lambda p: matlab.savemat(p, {"X": x}),
    }.get(suffix, table.to_csv)(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=f"a.{suffix}.*cut short"):
        load_data(path)


def test_a_continuous_label_column():
    with pytest.raises(InputError, match="'f0'.*continuous.*label="):
        load_data(one_table()[0], label="f0")


@pytest.mark.parametrize("name", ["../up.csv", "/root.csv", "C:\\drive.csv", "a\\..\\..\\b.csv"])
def test_an_archive_with_a_path_outside_itself(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), "a,label\n1,x\n")
    with pytest.raises(InputError, match="outside the archive"):
        load_data(tmp_path / "a.zip")


def test_too_many_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1_000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 1_000))
    with pytest.raises(InputError, match="unpacks to more"):
        load_data(tmp_path / "a.csv.gz")


def test_a_huge_declared_shape_is_refused_before_allocating(tmp_path):
    with (tmp_path / "a.npy").open("wb") as stream:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 10**3)}
        np.lib.format.write_array_header_1_0(stream, header)
    with pytest.raises(InputError, match="a.npy.*limits are"):
        load_data(tmp_path / "a.npy")


def test_one_far_cell_of_a_sheet_is_refused_before_allocating(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="a.xlsx.*limits are"):
        load_data(tmp_path / "a.xlsx")


@pytest.mark.parametrize("suffix", ["csv", "parquet", "svm"])
def test_the_cell_limit_holds_in_total_and_stops_at_the_file_that_passes_it(
    tmp_path, monkeypatch, suffix
):
    table = pd.DataFrame(np.ones((10, 9))).add_prefix("f").assign(label=[0, 1] * 5)
    write = {"csv": table.to_csv, "parquet": table.to_parquet}.get(
        suffix, lambda path: dump_svmlight_file(table.iloc[:, :9], table.label, str(path))
    )
    for name in ("a/x", "a/y", "b/z", "c/w"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write(tmp_path / f"{name}.{suffix}")
    monkeypatch.setattr(limits, "MAX_CELLS", 250)
    with pytest.raises(InputError, match=f"z.{suffix}.*in earlier files"):
        load_data(tmp_path)


def test_a_gzip_past_the_limit_never_reaches_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 3 * 2**20)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 2**20))
    (scratch := tmp_path / "scratch").mkdir()
    with pytest.raises(InputError, match="unpacks to more"):
        list(Unpacker(scratch, []).unpack(InputFile("a.csv.gz", tmp_path / "a.csv.gz")))
    assert not list(scratch.iterdir())


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM to handle.")
def test_a_terminated_command_leaves_no_temporary_file(tmp_path, task_file):
    (scratch := tmp_path / "scratch").mkdir()
    slow = "--method", "tradaboost:rounds=500,use=fused"
    command = [sys.executable, "-m", "da_core", "run", task_file, *slow]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}) as process:
        wait_until(lambda: list(scratch.glob("*/setups/*/state.json")))
        process.terminate()
    assert (process.returncode, list(scratch.iterdir())) == (130, [])


def test_a_failed_load_leaves_the_study_as_it_was(trained, tmp_path):
    before = trained.predictions()
    with pytest.raises(InputError, match="absent.csv"):
        trained.load(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="no domain named 'nowhere'"):
        trained.load(one_table(seed=5)[0], target="nowhere")
    assert Study.open(trained.path).predictions().equals(before)
