"""A target's models side by side, under a measure that changes none of their labels."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from da_core.evaluation.measures import Measure
from da_core.evaluation.metrics import recall_by_class
from da_core.evaluation.scorecard import Outcome, Scorecard
from da_core.methods.catalog import BASELINES
from da_core.report import tables
from da_core.study.study import Study


@dataclass(frozen=True)
class Comparison:
    study: Study
    measure: Measure
    on_test: bool

    @cached_property
    def models(self) -> dict[str, Scorecard]:
        return {model.name: model for model in tables.all_models(self.study)}

    @cached_property
    def board(self) -> pd.DataFrame:
        return tables.leaderboard(list(self.models.values()), self.on_test, self.measure)

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        """Of the models that can be scored, by name, best first."""
        found = {n: tables.outcome_of(self.models[n], self.on_test) for n in self.board.name}
        return {name: outcome for name, outcome in found.items() if outcome is not None}

    @property
    def baselines(self) -> list[str]:
        """Best first."""
        return self.board.name[self.board.family == BASELINES].tolist()

    def recalls(self, names: Iterable[str]) -> dict[str, np.ndarray]:
        return {name: recall_by_class(self.outcomes[name].confusion) for name in names}

    def lead_over_baselines(self) -> str:
        """The end of a sentence about the best model."""
        best, gain = self.board.name.iloc[0], self.board.gain.iloc[0]
        if np.isnan(gain) or (baseline := self.outcomes.get(self.baselines[0])) is None:
            return "."
        if not round(100 * gain, 1):
            return ", level with the best model that does not adapt."
        tried = len(self.models) - len(self.baselines) - 1
        is_real = tables.is_real_gain(self.outcomes[best], baseline, tried, self.measure)
        verdict = "a real gain" if is_real else "which could be chance"
        if tried > 1:
            verdict += f" for the best of {tried}"
        return f", {100 * gain:+.1f} points over the best model that does not adapt, {verdict}."
