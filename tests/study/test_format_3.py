"""A study as format 3 stored it, which every later version must open. Never regenerate it."""

import json
from pathlib import Path

from da_core import Study
from tests.study.test_format_2 import assert_as_it_was

ARCHIVE = Path(__file__).with_name("format_3.zip")


def test_two_targets_a_sorted_file_and_two_audits_open_whole(tmp_path):
    study = Study.import_from(ARCHIVE, tmp_path / "old")
    assert (study.targets, study.damaged) == (["s1", "target"], [])
    assert len(study.guarantee().ledger.audits) == 2
    assert_as_it_was(study, json.loads(ARCHIVE.with_suffix(".json").read_text()))
    assert len(study.configure(target="s1").added_labels) == 3
