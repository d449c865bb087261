"""The simulated user's study of codes: anything in any order, beside a plain model of it."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from da_core import Accuracy, Study, load_data
from da_core.support.codes import NO_CODE, codes_of, set_of
from tests.coded import CODES, coded_table
from tests.study import test_simulated_user as simulated

TABLE, TRUTH = coded_table(130, 50, noise=0.25, with_unseen=True)


class Coder(RuleBasedStateMachine):
    @initialize(sign=st.sampled_from([";", "#"]))
    def start(self, sign):
        self.folder, self.names, self.labels = Path(tempfile.mkdtemp()), {}, set()
        self.table = TABLE.assign(label=TABLE.label.str.replace(";", sign))[:110]
        self.study, self.spare = Study(self.folder / "study"), TABLE[110:].drop(columns="label")
        self.load()
        self.study.target.reviewing.set_aim(Accuracy(0.8))

    def teardown(self):
        if hasattr(self, "folder"):
            shutil.rmtree(self.folder)

    def load(self):
        self.study.load(load_data(self.table, map_labels=self.names), target="data").train()

    def truth(self, row_id):
        return set_of(self.names.get(code, code) for code in codes_of(TRUTH[row_id]))

    def hand_in(self, step, sign=";"):
        self.labels |= {*step.ids}
        typed = [sign.join(codes_of(self.truth(own))[::-1]) or "none" for own in step.ids]
        return self.study.review(step.sheet.assign(label=typed))

    @rule(sign=st.sampled_from([", ", "+", ";"]), count=st.sampled_from([None, 3]))
    def answer_a_sheet(self, sign, count):
        self.hand_in(self.study.review(count=count), sign)

    @rule()
    def review_to_the_goal(self):
        step = self.study.review()
        while step.status == "asking":
            step = self.hand_in(step)

    @rule()
    def slip_and_undo(self):
        review = self.study.target.reviewing
        for row_id in {*review.questions().ids[:1]} - self.labels:
            review.mark([row_id], NO_CODE)
            review.undo()

    @rule(job=st.sampled_from(["goal", "find", "margin"]))
    def change_the_job(self, job):
        search = {"find": self.names.get("login", "login"), "goal": 0.7}
        aim = {"goal": {"goal": 0.8, "find": ""}, "find": search, "margin": {"margin": 0.2}}[job]
        self.study.review(**aim)

    @rule(column=st.sampled_from(["x0", "x1"]))
    def reload_sorted(self, column):
        self.table = self.table.sort_values(column)
        self.load()

    @rule(code=st.sampled_from(list(CODES)))
    def rename_a_code(self, code):
        if code not in self.names:
            self.names[str(code)] = f"a {code}"
            self.study.revise(map_labels={code: self.names[code]}).train()

    @precondition(lambda self: len(self.spare))
    @rule()
    def add_a_batch(self):
        self.study.add(self.spare, name="batch")
        self.spare = self.spare[:0]

    @precondition(lambda self: len(self.study.task.unlabelled))
    @rule(is_ticked=st.booleans())
    def tick(self, is_ticked):
        self.study.target.ticks.set(self.study.train_method("weighted-linear").key, is_ticked)

    @rule()
    def export_and_import(self):
        self.study.export_to(file := self.folder / "study.zip")
        self.study = Study.import_from(file, tempfile.mkdtemp(dir=self.folder))

    @invariant()
    def no_answer_is_lost_and_every_claim_is_true(self):
        next(simulated.steps)
        found = {}
        for study in map(self.study.for_target, self.study.targets):
            found |= study.added_labels
            assert {*study.task.tallied} == {self.names.get(code, code) for code in CODES}
            ids = study.dataset.domain(study.task.target).ids
            truth = list(map(self.truth, ids))
            for claim in study.target.reviewing.proved:
                if simulated.is_unlucky(claim.audit, truth, has_codes=True):
                    continue
                if find := getattr(claim, "find", None):
                    is_known = [own in found or int(own[1:]) < 50 for own in ids]
                    has = np.array([find in codes_of(own) for own in truth])
                    assert (has & is_known).sum() >= claim.lower_bound * has.sum() - 1e-9
                elif study.members:
                    assert (
                        study.finished().final_label == truth
                    ).mean() >= claim.lower_bound - 1e-9
        assert found == {own: self.truth(own) for own in self.labels}


TestCoder = Coder.TestCase
TestCoder.settings = settings(
    simulated.TestUser.settings, max_examples=60 if simulated.IS_LONG else 6, stateful_step_count=15
)
