"""What a set of rows can be told by: conditions on the user's columns, words, or a typical row."""

from functools import cached_property

import numpy as np
import pandas as pd

from da_core.explain.columns import column_values
from da_core.explain.drift import running_numbers
from da_core.explain.likeness import in_file_order
from da_core.explain.overview import Shift
from da_core.explain.rules import Condition, Rule, Search, Signal, conditions_on, rows_of
from da_core.explain.words import telling_words
from da_core.support.thinning import at_most

_ROWS_A_SIDE, _MOST_COLUMNS = 2_000, 60
_NAMING_ROWS, _NAMING_CHARACTERS, _WORDS = 400, 1_000, 3
# The F1 score from which a rule describes a set of rows.
_CLOSE = 0.7


class Vocabulary:
    """`classes` has each row's label, or else its prediction, or else -1."""

    def __init__(self, shift: Shift, classes: np.ndarray) -> None:
        self._classes = classes
        self._shift, self._task, self._schema = shift, shift.task, shift.dataset.schema
        is_source = np.arange(len(self._task.features)) < self._task.n_source_rows
        # Samples of the sources' rows and of the target's.
        self.sides = [in_file_order(self._task, m, _ROWS_A_SIDE) for m in (is_source, ~is_source)]

    @property
    def has_readable_columns(self) -> bool:
        schema, dataset = self._schema, self._shift.dataset
        return bool(schema.columns) and not schema.reduction and dataset.image_shape is None

    @property
    def is_table(self) -> bool:
        """Whether rules on its columns can say all that there is to say."""
        return self.has_readable_columns and not self._schema.texts and not self._schema.pictures

    def _likeliest_columns(self) -> list[str]:
        """Of a wide table, the most shifted and those that go most with the classes.

        Dates and running numbers move on in any later file, which is no news.
        """
        schema, task = self._schema, self._task
        target = self._shift.dataset.domain(task.target)
        is_running = running_numbers(target.features)
        names = [
            name
            for name, span in schema.spans.items()
            if name not in schema.dates and not is_running[span].any()
        ]
        if len(names) <= _MOST_COLUMNS:
            return names
        rows = at_most(np.arange(len(task.labels)), _ROWS_A_SIDE)
        table = pd.DataFrame(self._shift.column_features(rows))
        links = (table.groupby(task.labels[rows]).transform("mean").var() / table.var()).fillna(0)
        by_class = sorted(names, key=lambda name: -links.to_numpy()[schema.spans[name]].max())
        by_shift = [name for name in self._shift.by_column.index if name in set(names)]
        return list(dict.fromkeys(by_shift[: _MOST_COLUMNS // 2] + by_class))[:_MOST_COLUMNS]

    @cached_property
    def _columns(self) -> dict[str, pd.Series]:
        """By title. One that has a single value in each domain is the files' own stamp."""
        names = self._likeliest_columns() if self.has_readable_columns else []
        titles = [self._schema.titles[name] for name in names]
        columns = {own: column_values(self._shift.dataset, self._task, own) for own in titles}
        rows = np.concatenate(self.sides)
        return {
            f"column {title}" if title.isdecimal() else title: values
            for title, values in columns.items()
            if values[rows].groupby(self._task.domains[rows]).nunique(dropna=False).max() > 1
        }

    def conditions(self, *like: np.ndarray) -> list[Condition]:
        """With the cuts that suit each set of rows `like`."""
        found = [c for title, own in self._columns.items() for c in conditions_on(title, own, like)]
        for codes in () if self.is_table else self._shift.likeness.clusters:
            found += [Condition("", codes, "is", code) for code in np.unique(codes)]
        return found

    def name_of_rule(self, rule: Rule) -> str:
        """Of two clusters, the rows that both hold are named as one."""
        texts, clusters = [own.text for own in rule if own.text], [c for c in rule if not c.text]
        return " and ".join([self._by_content(rows_of(clusters)), *texts] if clusters else texts)

    def name_of(self, mask: np.ndarray) -> str:
        """For any set of the task's rows."""
        if not self.is_table:
            return self._by_content(mask)
        rows = np.union1d(np.concatenate(self.sides), at_most(np.flatnonzero(mask), _NAMING_ROWS))
        conditions = self.conditions(rows, rows[mask[rows]])
        search = Search(conditions, rows, mask[rows].sum() / 2, len(rows))
        if found := search.best([Signal(mask[rows].astype(float), 0 * rows, False)]):
            meant, target = rows_of(found.rule), self._task.target_rows
            if np.array_equal(meant[target], mask[target]):
                return self.name_of_rule(found.rule)
            if 2 * (meant & mask).sum() / (meant.sum() + mask.sum()) >= _CLOSE:
                return f"mostly {self.name_of_rule(found.rule)}"
        return self._by_content(mask)

    def _by_content(self, mask: np.ndarray) -> str:
        task, rows = self._task, np.flatnonzero(mask)
        if words := self.words(mask):
            return words
        in_target = rows[rows >= task.n_source_rows]
        typical = self._shift.likeness.typical(in_target if len(in_target) else rows)[0]
        lead = "pictures like" if self._schema.pictures else "rows like id"
        name = f"{lead} {task.ids[typical].rpartition('/')[2]}"
        counts = np.bincount(self._classes[rows] + 1, minlength=2)[1:]
        if counts.max() > 0.65 * len(rows):
            how = "mostly" if (rows < len(task.labels)).mean() > 0.5 else "taken for"
            name += f" ({how} {task.classes[counts.argmax()]})"
        return name

    def words(self, mask: np.ndarray) -> str:
        """A few that tell these rows from the others, or ''."""
        if not self._schema.texts or mask.all() or not mask.any():
            return ""
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # slow to import

        inside, outside = (
            [text[:_NAMING_CHARACTERS] for text in self._shift.texts(at_most(rows, count))]
            for rows, count in (
                (np.flatnonzero(mask), _NAMING_ROWS),
                (np.flatnonzero(~mask), 2 * _NAMING_ROWS),
            )
        )
        words = telling_words(outside, inside).query("shift > 2")
        # Common in the group and rare elsewhere.
        worth = words.target * np.log(words.target / (words.sources + 1 / len(outside)))
        ranked = worth.sort_values(ascending=False, kind="stable").index
        telling = [word for word in ranked if word not in ENGLISH_STOP_WORDS] or list(ranked)
        return ", ".join(telling[:_WORDS])
