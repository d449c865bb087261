"""A user who does things in any order, beside a plain model of what must then hold.

SHIFTLAB_LONG=1 makes it a long run, with fresh random choices.
"""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from da_core import Study

CLASSES, TARGETS, ROWS, SPARE_ROWS = np.array(["cat", "dog", "owl"]), ("east", "west"), 40, 20
IS_LONG = bool(os.environ.get("SHIFTLAB_LONG"))


def world():
    """Every row that can ever be in a file. Its first column tells it, and is never corrected."""
    random, count = np.random.default_rng(0), 3 * (ROWS + SPARE_ROWS)
    classes = random.integers(3, size=count)
    cells = 3 * np.eye(3, 5, 1)[classes] + random.normal(size=(count, 5))
    cells[:, 0] = random.permutation(count) / 64
    table = pd.DataFrame(cells.round(6)).add_prefix("f")
    return table.assign(id=[f"x{n * 7919 % 1000}y" for n in range(count)], label=CLASSES[classes])


WORLD = world()
WHO = {cell: row for row, cell in enumerate(WORLD.f0)}


def who(study):
    """By id, which row of the world each row of the target is."""
    target = study.dataset.domain(study.task.target)
    return {i: WHO[float(cell)] for i, cell in zip(target.ids, target.features[:, 0], strict=True)}


def files_of(folder):
    """Without the lock, which holds nothing."""
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in files}


class User(RuleBasedStateMachine):
    @initialize(has_ids=st.booleans(), goal=st.sampled_from([0.6, 0.8]))
    def start(self, has_ids, goal):
        self.folder, self.has_ids = Path(tempfile.mkdtemp()), has_ids
        self.table, self.corrected = WORLD.copy(), set()
        blocks = np.split(np.arange(len(WORLD)), 3)
        self.files = {
            name: list(rows[:ROWS]) for name, rows in zip(("old", *TARGETS), blocks, strict=True)
        }
        self.spare = {
            name: list(rows[ROWS:]) for name, rows in zip(TARGETS, blocks[1:], strict=True)
        }
        # The model: each row's label, the key presses that undo takes back, and the claims made.
        self.labels, self.presses, self.claims, self.sheets = {}, [], {}, []
        self.study = Study(self.folder / "study")
        self.load(TARGETS[0])
        self.stale = Study.open(self.study.path)
        self.study.target.reviewing.set_aim(goal=goal)

    def teardown(self):
        if hasattr(self, "folder"):
            shutil.rmtree(self.folder)

    def load(self, target=None):
        data = {}
        for name, rows in self.files.items():
            dropped = ([] if self.has_ids else ["id"]) + ([] if name == "old" else ["label"])
            data[name] = self.table.iloc[rows].drop(columns=dropped).reset_index(drop=True)
        self.study.load(data, target=target or self.study.task.target)
        self.train()

    def train(self):
        if not self.study.members:
            self.study.save_ensemble(
                self.study.combine([self.study.train_method("pooled")]), "mine"
            )

    def hand_in(self, sheet, rows, study=None):
        answers = WORLD.label[rows].tolist()
        self.labels |= dict(zip(rows, answers, strict=True))
        self.presses = []
        return (study or self.study).review(sheet.assign(label=answers))

    @rule(name=st.sampled_from(TARGETS), column=st.sampled_from(["f1", "f2"]))
    def reload_sorted(self, name, column):
        self.files[name].sort(key=self.table[column].__getitem__)
        self.load()

    @rule(place=st.integers(0, ROWS - 1))
    def reload_corrected(self, place):
        rows = self.files[self.study.task.target]
        answered = [row for row in rows if row in self.labels] or rows
        if (row := answered[place % len(answered)]) not in self.corrected:
            self.corrected.add(row)
            self.table.loc[row, "f4"] += 1
            self.load()

    @rule(name=st.sampled_from(TARGETS), count=st.sampled_from([1, 10]), in_front=st.booleans())
    def reload_grown(self, name, count, in_front):
        new, self.spare[name] = self.spare[name][:count], self.spare[name][count:]
        self.files[name] = new + self.files[name] if in_front else self.files[name] + new
        self.load()

    @rule(count=st.sampled_from([None, 3]))
    def answer_a_sheet(self, count):
        step, known = self.study.review(count=count), who(self.study)
        self.hand_in(step.sheet, [known[i] for i in step.ids])

    @rule()
    def review_to_the_goal(self):
        step = self.study.review()
        while step.status == "asking":
            step = self.hand_in(step.sheet, [who(self.study)[i] for i in step.ids])

    @rule(kept=st.sampled_from(["all", "the key", "no key"]))
    def put_a_sheet_by(self, kept):
        step, known = self.study.review(count=6), who(self.study)
        columns = {"the key": ["row_key"], "no key": step.sheet.columns.drop("row_key")}
        sheet = step.sheet[columns.get(kept, step.sheet.columns)]
        self.sheets.append((sheet[::-1], [known[i] for i in step.ids[::-1]]))

    @precondition(lambda self: self.sheets)
    @rule()
    def return_a_stale_sheet(self):
        self.hand_in(*self.sheets.pop(0))

    @rule()
    def return_a_half_filled_sheet(self):
        step, known = self.study.review(count=6), who(self.study)
        given = {known[i]: WORLD.label[known[i]] for i in step.ids[::2]}
        self.labels, self.presses = self.labels | given, []
        self.study.review(step.sheet.assign(label=[given.get(known[i], "") for i in step.ids]))

    @rule(label=st.sampled_from([None, *CLASSES.tolist()]))
    def press_a_key(self, label):
        for row_id in self.study.target.reviewing.questions().ids[:1]:
            self.study.target.reviewing.mark([row_id], label)
            self.presses.append(row := who(self.study)[row_id])
            self.labels |= {row: label} if label else {}

    @precondition(lambda self: self.presses and self.presses[-1] in who(self.study).values())
    @rule()
    def undo(self):
        self.study.target.reviewing.undo()
        self.labels.pop(row := self.presses.pop(), None)
        assert [who(self.study)[i] for i in self.study.target.reviewing.questions().ids[:1]] in ([row], [])

    @rule(is_ticked=st.booleans())
    def tick(self, is_ticked):
        self.study.target.ticks.set(self.study.train_method("weighted-linear").key, is_ticked)

    @rule()
    def retrain(self):
        self.study.retrain()

    @rule(goal=st.sampled_from([0.6, 0.8, 0.9]))
    def change_the_goal(self, goal):
        assert self.study.review(goal=goal, find="").goal == goal

    @rule(aim=st.sampled_from([{"find": "owl", "goal": 0.6}, {"margin": 0.2}]))
    def change_the_job(self, aim):
        assert aim.items() <= self.study.review(**aim).summary().items()

    @rule()
    def answer_as_two_people(self):
        known = who(self.study)
        one, other = (self.study.review(by=by, count=2) for by in ("Ann", "Bob"))
        assert not {*one.ids} & {*other.ids}
        self.hand_in(other.sheet, [known[i] for i in other.ids])

    @precondition(lambda self: self.study.added_labels)
    @rule()
    def recheck_the_labels(self):
        sheet = self.study.labels.to_recheck(500)
        rows = sheet.f0.map(WHO)
        self.study.add_labels(sheet.assign(label=WORLD.label[rows].tolist()))
        self.labels |= {row: WORLD.label[row] for row in rows if row in self.labels}
        self.presses = []

    @rule(name=st.sampled_from(TARGETS))
    def change_the_target(self, name):
        self.study.configure(target=name)
        self.train()

    @rule(name=st.sampled_from(TARGETS))
    def add_a_batch_and_come_back(self, name):
        rows, self.spare[name] = self.spare[name][:8], self.spare[name][8:]
        before = self.study.task.target
        if rows:
            batch = self.table.iloc[rows].drop(columns=["label"] + ["id"] * (not self.has_ids))
            self.study.add(batch, name="batch", train=False)
            assert sorted(who(self.study).values()) == sorted(rows)
            self.study.configure(target=before)
            self.train()

    @rule(current_only=st.booleans())
    def export_and_import(self, current_only):
        self.study.export_to(file := self.folder / "study.zip", current_only=current_only)
        self.study = Study.import_from(file, tempfile.mkdtemp(dir=self.folder))
        self.stale = Study.open(self.study.path)
        if current_only:  # it holds no earlier data for an old sheet to be of
            self.sheets = []

    @rule()
    def reopen(self):
        self.stale, self.study = self.study, Study.open(self.study.path)

    @rule(place=st.integers(0, ROWS - 1))
    def label_in_a_stale_tab(self, place):
        row_id, row = list(who(self.stale).items())[place]
        self.stale.add_labels({row_id: WORLD.label[row]})
        self.labels[row], self.presses = WORLD.label[row], []

    @rule(seed=st.integers(0, 1))
    def change_the_seed_in_a_stale_tab(self, seed):
        before = self.study.dataset.digest, self.study.task.target
        self.stale.configure(seed=seed)
        self.study = Study.open(self.study.path)
        assert (self.study.dataset.digest, self.study.task.target) == before
        self.train()

    @invariant()
    def every_answer_is_on_its_row_and_none_is_lost(self):
        known = who(self.study)
        wanted = {i: self.labels[row] for i, row in known.items() if row in self.labels}
        assert self.study.added_labels == wanted

    @invariant()
    def a_claim_stays_and_reading_writes_nothing(self):
        before, known = files_of(self.study.path), who(self.study)
        guarantee, review = self.study.guarantee(), self.study.target.reviewing
        final = self.study.finished()
        assert review.questions().status and (review.expected_work(0.9) or 0) >= 0
        assert all(s.low <= s.share <= s.high for s in review.shares or ())
        assert "damaged" not in {finding.kind for finding in self.study.target.state_findings(None)}
        assert files_of(self.study.path) == before
        if not guarantee.is_proved:
            return
        # The same rows and answers must give the same claim and file, or a later audit's better.
        answers = frozenset((row, self.labels.get(row)) for row in known.values())
        situation = guarantee.find, answers
        is_audited = ~np.isin(np.arange(len(final)), guarantee.unaudited)
        file = dict(
            zip(final.id[is_audited].map(known), final.final_label[is_audited], strict=True)
        )
        # Which class the unread rows get is no part of a claim about finding one.
        audits, file = len(guarantee.ledger.audits), None if guarantee.find else file
        bound, first_file, first_audits = self.claims.setdefault(
            situation, (guarantee.lower_bound, file, audits)
        )
        assert guarantee.lower_bound >= bound
        assert audits > first_audits or (guarantee.lower_bound, file) == (bound, first_file)


TestUser = User.TestCase
TestUser.settings = settings(
    max_examples=300 if IS_LONG else 12,
    stateful_step_count=50 if IS_LONG else 25,
    derandomize=not IS_LONG,
    database=None,
    # Shrinking a failure takes minutes.
    phases=list(Phase) if IS_LONG else [Phase.generate],
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
