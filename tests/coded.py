"""Made-up rows with several codes. Each code moves a column of its own."""

import numpy as np
import pandas as pd

from da_core.support.codes import set_of

CODES = np.array(["billing", "delivery", "login", "praise"])


def coded_table(rows=240, labelled=160, seed=0, noise=0.15, with_unseen=False):
    """The table, and each row's true set by id. `with_unseen`, no label has billing and praise."""
    random = np.random.default_rng(seed)
    has = random.random((rows, 4)) < 0.35
    has[:labelled, 3] &= ~(has[:labelled, 0] & with_unseen)
    table = pd.DataFrame(has + random.normal(0, noise, has.shape)).round(4).add_prefix("x")
    truth = pd.Series([set_of(CODES[row]) for row in has], [f"r{n}" for n in range(rows)])
    shown = np.where(np.arange(rows) < labelled, truth, "")
    return table.assign(id=truth.index, label=shown), truth
