"""ShiftLab: label a new data set from related ones and a handful of labels.

The names below are the public API. Everything in the submodules may change. They are imported on
first use, so that the dashboard can start listening before scikit-learn has loaded.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

_HOMES = {
    "Dataset": "data.dataset",
    "Ensemble": "ensemble.combine",
    "InputError": "support.errors",
    "Member": "methods.member",
    "NotApplicableError": "support.errors",
    "Predictor": "predict.predictor",
    "ShiftLabClassifier": "estimator",
    "ShiftLabError": "support.errors",
    "Study": "study.study",
    "StudyError": "support.errors",
    "load_data": "data.loading",
    "load_demo": "data.demo",
    "make_method": "methods.catalog",
    "method_names": "methods.catalog",
    "plot": "report.charts",
    "run_benchmark": "benchmark.runs",
    "write_csv": "writers.tables",
    "write_table": "writers.tables",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from da_core.benchmark.runs import run_benchmark as run_benchmark
    from da_core.data.dataset import Dataset as Dataset
    from da_core.data.demo import load_demo as load_demo
    from da_core.data.loading import load_data as load_data
    from da_core.ensemble.combine import Ensemble as Ensemble
    from da_core.estimator import ShiftLabClassifier as ShiftLabClassifier
    from da_core.methods.catalog import make_method as make_method
    from da_core.methods.catalog import method_names as method_names
    from da_core.methods.member import Member as Member
    from da_core.predict.predictor import Predictor as Predictor
    from da_core.report.charts import plot as plot
    from da_core.study.study import Study as Study
    from da_core.support.errors import InputError as InputError
    from da_core.support.errors import NotApplicableError as NotApplicableError
    from da_core.support.errors import ShiftLabError as ShiftLabError
    from da_core.support.errors import StudyError as StudyError
    from da_core.writers.tables import write_csv as write_csv
    from da_core.writers.tables import write_table as write_table


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'da_core' has no attribute '{name}'")
    return getattr(import_module(f"da_core.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
