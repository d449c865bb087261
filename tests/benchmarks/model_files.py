"""What a model file loses by holding no training row, on each target's draws.

python -m tests.benchmarks.model_files DRAWS_FILE FOLDER...

The file's model labels the target's rows. "Agrees" is the figure that the export shows, which is
measured on rows that the stand-ins did not see.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from da_core import Study, load_data
from da_core.benchmark.draws import read_draws
from da_core.encoders.hub import Permit


def one_draw(data, draw):
    dataset, setup = draw.applied(data, "auto")
    study = Study().load(dataset, target=setup.target, sources=setup.sources, seed=setup.seed)
    study.train()
    target, figures = dataset.domain(draw.target), {}
    for name, exact in (("exact", True), ("without rows", False)):
        model = study.target.models.export(None, exact)
        labels = np.array(model.classes)[model.decided(model.probabilities(target, Permit()))]
        figures[name] = (labels == target.labels)[target.hidden].mean()
    agreeing, rows = model.agreement or (1, 1)
    return {"study": study.ensemble.test_accuracy, **figures, "agrees": agreeing / rows}


if __name__ == "__main__":
    for folder in sys.argv[2:]:
        data, suite = load_data(folder), Path(folder).name
        runs = [one_draw(data, draw) for draw in read_draws(sys.argv[1], data, suite, None)]
        print(suite, len(runs), (100 * pd.DataFrame(runs).mean()).round(1).to_dict(), flush=True)
