"""ShiftLab: label a new data set from related ones and a handful of labels.

The names below are the public API. Everything in the submodules may change.
"""

from da_core.benchmark.runs import run_benchmark
from da_core.data.dataset import Dataset
from da_core.data.demo import load_demo
from da_core.data.loading import load_data
from da_core.ensemble.combine import Ensemble
from da_core.errors import InputError, NotApplicableError, ShiftLabError, StudyError
from da_core.methods.catalog import make_method, method_names
from da_core.methods.member import Member
from da_core.study.exports import write_csv
from da_core.study.study import Study

__all__ = [
    "Dataset",
    "Ensemble",
    "InputError",
    "Member",
    "NotApplicableError",
    "ShiftLabError",
    "Study",
    "StudyError",
    "load_data",
    "load_demo",
    "make_method",
    "method_names",
    "run_benchmark",
    "write_csv",
]
