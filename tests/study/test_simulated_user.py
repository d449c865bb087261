"""A user who does things in any order, beside a plain model of what must then hold.

SHIFTLAB_LONG=1 makes it a long run, with fresh random choices.
"""

import copy
import itertools
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from da_core import Accuracy, Study, load_data
from da_core.review.slips import Slips
from da_core.support.codes import membership

# What the rows truly are. A class is one of these kinds, or several under one name.
KINDS, TARGETS, ROWS, SPARE_ROWS = ("cat", "dog", "fox", "owl"), ("east", "west"), 40, 32
IS_LONG = bool(os.environ.get("SHIFTLAB_LONG"))
steps = itertools.count()


def world():
    """Every row that can ever be in a file. Its first column tells it, and is never corrected."""
    random, count = np.random.default_rng(0), 3 * (ROWS + SPARE_ROWS)
    kinds = random.integers(4, size=count)
    cells = 4 * np.eye(4, 6, 1)[kinds] + random.normal(size=(count, 6))
    cells[:, 0] = random.permutation(count) / 64
    table = pd.DataFrame(cells.round(6)).add_prefix("f")
    ids = [f"x{n * 7919 % 1000}y" for n in range(count)]
    return table.assign(id=ids, kind=np.array(KINDS)[kinds])


WORLD = world()
WHO = {cell: row for row, cell in enumerate(WORLD.f0)}


def who(study):
    """By id, which row of the world each row of the target is."""
    target = study.dataset.domain(study.task.target)
    return {i: WHO[float(cell)] for i, cell in zip(target.ids, target.features[:, 0], strict=True)}


def kinds_of(name, names):
    return frozenset(kind for kind, own in names.items() if own == name)


def name_of(kinds, names):
    """None if they are of several classes now."""
    first, *others = {names[kind] for kind in kinds}
    return None if others else first


def is_unlucky(audit, truth, has_codes=False):
    """Whether it missed too many errors before it caught enough, as up to 1 audit in 20 may."""
    is_here = audit.rows < len(truth)
    true = np.array(truth)[audit.rows[is_here]]
    is_sought = membership(true, [audit.find], has_codes)[:, 0]
    errors = is_sought if audit.find else true != audit.predictions[is_here]
    is_caught = audit.is_drawn[is_here][errors]
    return (~is_caught[np.cumsum(is_caught) <= audit.most_caught]).sum() > audit.most_missed


def files_of(folder):
    """Without the lock, which holds nothing."""
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in files}


class User(RuleBasedStateMachine):
    @initialize(has_ids=st.booleans(), goal=st.sampled_from([0.6, 0.8]))
    def start(self, has_ids, goal):
        self.folder, self.has_ids = Path(tempfile.mkdtemp()), has_ids
        self.table, self.corrected = WORLD.drop(columns="kind"), set()
        blocks = np.split(np.arange(len(WORLD)), 3)
        self.files = {
            name: list(rows[:ROWS]) for name, rows in zip(("old", *TARGETS), blocks, strict=True)
        }
        self.spare = {
            name: list(rows[ROWS:]) for name, rows in zip(TARGETS, blocks[1:], strict=True)
        }
        # Each kind's class in the files and in the study, and those that undo_merge goes back to.
        self.written = {kind: "dog" if kind == "fox" else kind for kind in KINDS}
        self.names, self.before_merges, self.new_names = self.written, [], itertools.count()
        # Each row's answer, as the kinds that it stood for; and those whose class was split since.
        self.labels, self.split, self.repeated = {}, set(), {}
        # The key presses that undo takes back, the claims made, and the sheets that are out.
        self.presses, self.claims, self.sheets, self.targets = [], {}, [], set()
        self.answered, self.last_sheet = set(), None
        self.study = Study(self.folder / "study")
        self.load(TARGETS[0])
        self.stale, self.stale_names = Study.open(self.study.path), self.names
        self.study.target.reviewing.set_aim(Accuracy(goal))

    def teardown(self):
        if hasattr(self, "folder"):
            shutil.rmtree(self.folder)

    def file(self, rows, has_labels):
        table = self.table.iloc[rows].drop(columns=[] if self.has_ids else ["id"])
        table = table.assign(label=WORLD.kind.map(self.written)) if has_labels else table
        return table.reset_index(drop=True)

    def load(self, target=None, rules=None):
        data = {name: self.file(rows, name == "old") for name, rows in self.files.items()}
        if target is None:
            target = self.study.task.target if self.study.task.target in TARGETS else TARGETS[0]
        self.study.load(load_data(data, map_labels=rules), target=target)
        self.names = {kind: (rules or {}).get(name, name) for kind, name in self.written.items()}
        self.before_merges = []
        self.train()

    def bounds(self):
        return {
            name: self.study.for_target(name).guarantee().lower_bound for name in self.study.targets
        }

    def other_names(self, names, is_rotated):
        """Each class gets the name of the next, or else the first gets a new one."""
        old = sorted({*names.values()})
        if is_rotated:
            return dict(zip(old, [*old[1:], old[0]], strict=True))
        return {old[0]: f"class {next(self.new_names)}"}

    def give(self, rows, names=None):
        """True answers for these rows, which the model takes note of."""
        answers = [(names or self.names)[WORLD.kind[row]] for row in rows]
        for row, answer in zip(rows, answers, strict=True):
            self.note(row, kinds_of(answer, names or self.names))
        self.presses = []
        return answers

    def note(self, row, kinds):
        # To repeat a label under a merged class leaves the finer one as it was.
        if row in self.labels and self.labels[row] < kinds:
            self.repeated.setdefault(row, []).append(self.labels[row])
        self.labels[row] = kinds
        self.split.discard(row)
        self.answered.add(row)

    def train(self):
        if not self.study.members and len(self.study.task.unlabelled):
            self.study.save_ensemble(
                self.study.combine([self.study.train_method("pooled")]), "mine"
            )

    def hand_in(self, sheet, rows):
        return self.study.review(sheet.assign(label=self.give(rows)))

    @rule(name=st.sampled_from(TARGETS), column=st.sampled_from(["f1", "f2"]))
    def reload_sorted(self, name, column):
        self.files[name].sort(key=self.table[column].__getitem__)
        self.load()

    @rule(place=st.integers(0, ROWS - 1))
    def reload_corrected(self, place):
        rows = self.files.get(self.study.task.target, self.files[TARGETS[0]])
        answered = [row for row in rows if row in self.labels] or rows
        if (row := answered[place % len(answered)]) not in self.corrected:
            self.corrected.add(row)
            self.table.loc[row, "f5"] += 1
            self.load()

    @rule(name=st.sampled_from(TARGETS), count=st.sampled_from([1, 10]), in_front=st.booleans())
    def reload_grown(self, name, count, in_front):
        new, self.spare[name] = self.spare[name][:count], self.spare[name][count:]
        self.files[name] = new + self.files[name] if in_front else self.files[name] + new
        self.load()

    @rule(name=st.sampled_from(TARGETS))
    def reload_without_a_row(self, name):
        if len(self.files[name]) > ROWS - 5:
            self.files[name].pop(len(self.files[name]) // 2)
            self.presses = []
            self.load()

    @rule()
    def reload_for_both_targets(self):
        self.load(list(TARGETS))
        assert [own.name for own in Study.open(self.study.path).current_targets] == [
            name for name in self.study.targets if name in TARGETS
        ]
        self.study.configure(target=TARGETS[0])

    @rule()
    def reload_with_a_class_renamed_in_the_file(self):
        rules = self.other_names(self.written, False)
        self.written = {kind: rules.get(name, name) for kind, name in self.written.items()}
        self.load()

    @rule(is_split=st.booleans())
    def reload_with_a_class_split_or_merged_in_the_file(self, is_split):
        if self.before_merges:  # a part that leaves one merged class for another is kept aside
            self.split |= {row for row, kinds in self.labels.items() if kinds & {"fox", "dog"}}
        self.written = self.written | {"fox": "fox" if is_split else self.written["dog"]}
        self.load()

    @rule(is_rotated=st.booleans())
    def reload_with_rules(self, is_rotated):
        self.load(rules=self.other_names(self.written, is_rotated))

    def revise(self, rules):
        self.study.revise(map_labels=rules)
        self.before_merges.append(self.names)
        self.names = {kind: rules.get(name, name) for kind, name in self.names.items()}
        self.train()

    @rule(is_rotated=st.booleans())
    def rename_classes(self, is_rotated):
        before = self.bounds()
        self.revise(self.other_names(self.names, is_rotated))
        assert self.bounds() == before

    @precondition(lambda self: len({*self.names.values()}) > 2)
    @rule(kind=st.sampled_from(KINDS[1:]))
    def merge_classes(self, kind):
        if self.names[kind] != self.names["cat"]:
            self.revise({self.names[kind]: self.names["cat"]})

    @precondition(lambda self: self.before_merges)
    @rule()
    def undo_merge(self):
        self.study.undo_merge()
        self.names = self.before_merges.pop()
        self.train()

    @rule(ignore=st.sampled_from([[], ["f5"]]))
    def revise_the_columns(self, ignore):
        before = self.bounds()
        self.study.revise(ignore=ignore)
        assert self.bounds() == before
        self.train()

    @rule(count=st.sampled_from([None, 3]))
    def answer_a_sheet(self, count):
        step, known = self.study.review(count=count), who(self.study)
        self.hand_in(step.sheet, rows := [known[i] for i in step.ids])
        labels = [self.names[WORLD.kind[row]] for row in rows]
        self.last_sheet = step.sheet.assign(label=labels), self.names, self.study.path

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
        sheet, rows = self.sheets.pop(0)
        # A line that was taken before is passed over, which the model does not follow.
        is_new = [row not in self.answered for row in rows]
        if any(is_new):
            self.hand_in(sheet[is_new], list(itertools.compress(rows, is_new)))

    @precondition(lambda self: self.last_sheet is not None)
    @rule()
    def hand_in_the_last_sheet_again(self):
        sheet, names, path = self.last_sheet
        if (names, path) == (self.names, self.study.path):
            before = self.study.added_labels
            self.study.review(sheet)
            assert self.study.added_labels == before

    @rule(is_so=st.booleans())
    def say_how_the_labels_were_picked(self, is_so):
        before = self.bounds()
        assert not self.study.revise(random_labels=is_so).target.labels.came_at_random  # none came
        assert self.bounds() == before

    @rule(kind=st.sampled_from(KINDS))
    def label_a_group_on_the_map(self, kind):
        known, drawn = who(self.study), len(self.study.task.drawn)
        group = [i for i, row in known.items() if WORLD.kind[row] == kind][:5]
        if given := self.study.labels.give(group, self.names[kind]):
            self.give([known[i] for i in given])
        assert len(self.study.task.drawn) == drawn

    @rule()
    def ask_for_random_rows(self):
        self.study.target.reviewing.ask_random_rows(5)

    @rule()
    def return_a_half_filled_sheet(self):
        step, known = self.study.review(count=6), who(self.study)
        rows = [known[i] for i in step.ids[::2]]
        given = dict(zip(rows, self.give(rows), strict=True))
        self.study.review(step.sheet.assign(label=[given.get(known[i], "") for i in step.ids]))

    @rule(kind=st.sampled_from([None, *KINDS]))
    def press_a_key(self, kind):
        for row_id in self.study.target.reviewing.questions().ids[:1]:
            row = who(self.study)[row_id]
            if kind is None and row_id in self.study.added_labels:
                return  # to skip a row that is asked again leaves its answer
            self.study.target.reviewing.mark([row_id], label := self.names.get(kind))
            self.presses.append((row, self.labels.get(row), row in self.split))
            if label:  # a skip leaves a label that is kept aside
                self.note(row, kinds_of(label, self.names))

    @precondition(lambda self: self.presses and self.presses[-1][0] in who(self.study).values())
    @rule()
    def undo(self):
        self.study.target.reviewing.undo()
        row, before, was_split = self.presses.pop()
        self.labels.pop(row, None)
        if before:
            self.labels[row] = before
            self.split |= {row} if was_split else set()
            return
        assert [who(self.study)[i] for i in self.study.target.reviewing.questions().ids[:1]] in (
            [row],
            [],
        )

    @precondition(lambda self: len(self.study.task.unlabelled))
    @rule(is_ticked=st.booleans())
    def tick(self, is_ticked):
        self.study.target.ticks.set(self.study.train_method("weighted-linear").key, is_ticked)

    @rule()
    def retrain(self):
        self.study.retrain()

    @rule(goal=st.sampled_from([0.6, 0.8, 0.9]))
    def change_the_goal(self, goal):
        assert self.study.review(goal=goal, find="").goal == goal

    @rule(is_search=st.booleans())
    def change_the_job(self, is_search):
        aim = {"find": self.names["owl"], "goal": 0.6} if is_search else {"margin": 0.2}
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
        if not len(sheet := self.study.labels.to_recheck(500)):
            return  # every label has had its second look
        rows = sheet.f0.map(WHO).tolist()
        self.study.add_labels(sheet.assign(label=self.give(rows)))

    @rule(name=st.sampled_from(TARGETS))
    def change_the_target(self, name):
        self.study.configure(target=name)
        self.train()

    @rule(number=st.integers(0, 9))
    def review_another_target(self, number):
        name = self.study.targets[number % len(self.study.targets)]
        self.study.review(target=name)
        assert self.study.task.target == Study.open(self.study.path).task.target == name
        self.train()

    @rule(name=st.sampled_from(TARGETS), has_labels=st.booleans(), comes_back=st.booleans())
    def add_a_batch(self, name, has_labels, comes_back):
        rows, self.spare[name] = self.spare[name][:16], self.spare[name][16:]
        before = self.study.task.target
        if len(rows) == 16:
            # Once the classes have other names, a file's labels could be meant either way.
            has_labels &= self.names == self.written
            added = self.study.add(self.file(rows, has_labels), name="batch", train=False)
            assert added.targets if not has_labels else self.study.task.target == before
            assert has_labels or sorted(who(self.study).values()) == sorted(rows)
            self.train()
            if comes_back:
                self.study.configure(target=before)

    @rule(current_only=st.booleans())
    def export_and_import(self, current_only):
        self.study.export_to(file := self.folder / "study.zip", current_only=current_only)
        self.study = Study.import_from(file, tempfile.mkdtemp(dir=self.folder))
        self.stale, self.stale_names = Study.open(self.study.path), self.names
        if current_only:  # it holds no earlier data, and no other target's setup
            self.sheets, self.before_merges, self.targets, self.presses = [], [], set(), []
            self.claims = {}
            # Nor does it know any more which rows the parts of a merged class had.
            classes = {kinds_of(name, self.names) for name in self.names.values()}
            self.split |= {row for row, kinds in self.labels.items() if kinds not in classes}

    @rule()
    def reopen(self):
        self.stale, self.stale_names = self.study, self.names
        self.study = Study.open(self.study.path)

    @rule(place=st.integers(0, ROWS - 1))
    def label_in_a_stale_tab(self, place):
        rows = list(who(self.stale).items())
        row_id, row = rows[place % len(rows)]
        if self.stale.added_labels.get(row_id) != self.stale_names[WORLD.kind[row]]:
            self.stale.add_labels({row_id: self.give([row], self.stale_names)[0]})
            # Its classes may be those of long ago.
            is_behind = self.stale.dataset.class_ids != self.study.dataset.class_ids
            self.split |= {row} if is_behind or self.stale_names != self.names else set()

    @rule(seed=st.integers(0, 1))
    def change_the_seed_in_a_stale_tab(self, seed):
        before = self.study.dataset.digest, self.study.task.target
        copy.copy(self.stale).configure(seed=seed)
        self.study = Study.open(self.study.path)
        assert (self.study.dataset.digest, self.study.task.target) == before
        self.train()

    def each_target(self):
        return [self.study.for_target(name) for name in self.study.targets]

    @invariant()
    def no_target_is_gone(self):
        next(steps)
        assert self.targets <= {*self.study.targets}
        self.targets = {*self.study.targets}

    @invariant()
    def every_answer_is_on_its_row_and_none_is_lost(self):
        today = {row: name_of(kinds, self.names) for row, kinds in self.labels.items()}
        self.split |= {row for row, name in today.items() if name is None}
        for study in self.each_target():
            found = {who(study)[i]: label for i, label in study.added_labels.items()}
            wanted = {row: today[row] for row in who(study).values() if row in today}
            for row, label in found.items() - wanted.items():
                assert wanted[row] is None
                assert label in [name_of(kinds, self.names) for kinds in self.repeated[row]]
            assert wanted.keys() - self.split <= found.keys()

    @invariant()
    def every_claim_is_true(self):
        """Of the rows that were not answered, since a claim takes the answers to be right."""
        for study in self.each_target():
            for claim in study.target.reviewing.proved:
                known, answered = who(study), study.added_labels
                truth = {i: self.names[WORLD.kind[row]] for i, row in known.items()} | answered
                if is_unlucky(claim.audit, list(truth.values())):
                    continue
                if find := getattr(claim, "find", None):
                    share = [*answered.values()].count(find) / max(1, [*truth.values()].count(find))
                    assert share >= claim.lower_bound - 1e-9 or find not in truth.values()
                elif study.members or study.target.reviewing.can_finish:
                    final = study.finished()
                    assert (
                        final.final_label == final.id.map(truth)
                    ).mean() >= claim.lower_bound - 1e-9

    @invariant()
    def a_claim_stays_and_reading_writes_nothing(self):
        before, known = files_of(self.study.path), who(self.study)
        guarantee, review = self.study.guarantee(), self.study.target.reviewing
        final = self.study.finished()
        assert review.questions().status
        assert (work := review.expected_work(Accuracy(0.9))) is None or sorted(work) == list(work)
        assert all(s.low <= s.share <= s.high for s in review.shares or ())
        assert "damaged" not in {finding.kind for finding in self.study.target.state_findings(None)}
        assert files_of(self.study.path) == before
        if not guarantee.is_proved:
            return
        # The same rows, answers and slips give the same claim and file, or a later audit's better.
        answers = frozenset((row, self.study.added_labels.get(i)) for i, row in known.items())
        find = getattr(guarantee, "find", None)
        situation = find, answers, frozenset(self.names.items()), Slips(guarantee.ledger).remaining
        is_audited = ~np.isin(np.arange(len(final)), guarantee.unaudited)
        file = dict(
            zip(final.id[is_audited].map(known), final.final_label[is_audited], strict=True)
        )
        # Which class the unread rows get is no part of a claim about finding one.
        audits, file = len(guarantee.ledger.audits), None if find else file
        bound, first_file, first_audits = self.claims.setdefault(
            situation, (guarantee.lower_bound, file, audits)
        )
        assert guarantee.lower_bound >= bound
        assert audits > first_audits or (guarantee.lower_bound, file) == (bound, first_file)


def teardown_module():
    print(f"The simulated user took {next(steps):,} steps.")


TestUser = User.TestCase
TestUser.settings = settings(
    max_examples=300 if IS_LONG else 12,
    stateful_step_count=50 if IS_LONG else 25,
    derandomize=not IS_LONG,
    database=None,
    # Shrinking a failure takes minutes.
    phases=[Phase.generate],
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
