"""A study as format 3 stored it, which every later version must open. Never regenerate it."""

import io
import itertools
import json
import os
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from da_core import Predictor, Study
from tests.study.test_format_1 import contents
from tests.study.test_format_2 import assert_as_it_was

ARCHIVE = Path(__file__).with_name("format_3.zip")


def test_two_targets_a_sorted_file_and_two_audits_open_whole(tmp_path):
    study = Study.import_from(ARCHIVE, tmp_path / "old")
    assert (study.targets, study.damaged) == (["s1", "target"], [])
    assert len(study.guarantee().ledger.audits) == 2
    assert_as_it_was(study, json.loads(ARCHIVE.with_suffix(".json").read_text()))
    assert len(study.configure(target="s1").added_labels) == 3


BATCHES = ARCHIVE.with_stem("format_3_batches")
THEN = json.loads(BATCHES.with_suffix(".json").read_text())


def read_text(table):
    return pd.read_csv(io.StringIO(table), dtype=str)


def assert_batches_as_they_were(study):
    assert (study.targets, study.damaged) == (list(THEN["targets"]), [])
    for name, then in THEN["targets"].items():
        own = study.for_target(name)
        assert (own.added_labels, own.labels.table().by.tolist()) == (then["labels"], then["by"])
        assert (own.guarantee().claim, own.guarantee().lower_bound) == (
            then["claim"],
            then["lower_bound"],
        )
        assert own.labels.disputes().id.tolist() == then["disputed"]
        # How unfamiliar a row is is worked out afresh, unless an audit froze it.
        now, before = (
            read_text(text) for text in (own.finished().to_csv(index=False), then["finished"])
        )
        audit = own.guarantee().audit
        derived = ["unfamiliar"] * (audit is None or audit.unfamiliar is None)
        assert now.drop(columns=derived).equals(before.drop(columns=derived))
        assert own.predictions().round(6).to_csv(index=False) == then["predictions"]
        assert [member.out_of_date for member in own.members] == then["out_of_date"]


@pytest.fixture
def folder(tmp_path):
    with zipfile.ZipFile(BATCHES) as archive:
        archive.extractall(tmp_path / "old")
    return tmp_path / "old"


def test_batches_both_kinds_of_claim_and_several_people_open_whole(folder):
    assert_batches_as_they_were(study := Study.open(folder))
    assert not [*folder.glob("datasets"), *folder.glob("log.jsonl")]
    assert len([*folder.glob("audits/*")]) == 3
    study.export_to(folder.with_suffix(".zip"))
    assert_batches_as_they_were(
        Study.import_from(folder.with_suffix(".zip"), folder.with_name("new"))
    )


def test_a_sheet_that_was_out_still_finds_its_rows(folder):
    study = Study.open(folder).revise(ignore=["c"])
    study.add_labels(pd.DataFrame({"row_key": THEN["sheet"]["row_key"], "label": "cat"}))
    assert dict.fromkeys(THEN["sheet"]["id"], "cat").items() <= study.added_labels.items()
    assert study.targets == list(THEN["targets"])


def test_its_models_and_its_model_file_predict_the_same(folder):
    new = pd.DataFrame(THEN["new"])
    for model in (Predictor.open(ARCHIVE.with_stem("model_2")), Study.open(folder)):
        np.testing.assert_allclose(model.predict(new).confidence, THEN["confidence"], atol=1e-5)


def test_an_interruption_at_every_write_of_the_migration_loses_nothing(folder, monkeypatch):
    before, sync = contents(folder), os.fsync
    for writes in itertools.count():
        left = iter(range(writes))
        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(os, "fsync", partial(sync_or_stop, sync, left))
            Study.open(folder)
            break
        assert before.items() <= contents(folder).items()
    assert writes > 10
    assert_batches_as_they_were(Study.open(folder))


def sync_or_stop(sync, left, descriptor):
    if next(left, None) is None:
        raise KeyboardInterrupt
    sync(descriptor)


def test_a_damaged_earlier_dataset_costs_no_answer_of_the_current_one(tmp_path):
    with zipfile.ZipFile(ARCHIVE) as archive:
        archive.extractall(tmp_path / "old")
    whole = Study.import_from(ARCHIVE, tmp_path / "whole")
    first = next(iter(json.loads((tmp_path / "old" / "study.json").read_text())["datasets"]))
    (damaged := tmp_path / "old" / "datasets" / f"{first}.npz").write_text("half")
    assert Study.open(tmp_path / "old").added_labels == whole.added_labels
    assert damaged.read_text() == "half"
