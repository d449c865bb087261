"""ShiftLab: label a new data set from related ones and a handful of labels.

The names below are the public API. Everything in the submodules may change. They are imported on
first use, so that the dashboard can start listening before scikit-learn has loaded.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

_HOMES = {
    "Accuracy": "review.accuracy",
    "Added": "study.adding",
    "Aim": "review.aim",
    "Dataset": "dataset.dataset",
    "DraftScore": "checks.drafts",
    "Ensemble": "ensemble.combine",
    "Explanation": "explain.explanation",
    "Group": "explain.group",
    "Finding": "support.findings",
    "Guarantee": "review.claims",
    "InputError": "support.errors",
    "AmbiguityError": "support.errors",
    "Library": "study.library",
    "Member": "methods.member",
    "NewClassError": "support.errors",
    "NotApplicableError": "support.errors",
    "Outcome": "evaluation.scorecard",
    "Predictor": "predict.predictor",
    "Questions": "study.reviewing.reviewing",
    "Recall": "review.recall",
    "RecallGuarantee": "review.claims",
    "ReviewStep": "study.reviewing.step",
    "Shares": "review.counting",
    "ShiftLabClassifier": "estimator",
    "ShiftLabError": "support.errors",
    "Standing": "study.summary",
    "Study": "study.study",
    "StudyError": "support.errors",
    "Summary": "study.summary",
    "Target": "study.target",
    "Task": "task.task",
    "load_data": "dataset.loading",
    "load_demo": "dataset.demo",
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
    from da_core.checks.drafts import DraftScore as DraftScore
    from da_core.dataset.dataset import Dataset as Dataset
    from da_core.dataset.demo import load_demo as load_demo
    from da_core.dataset.loading import load_data as load_data
    from da_core.ensemble.combine import Ensemble as Ensemble
    from da_core.estimator import ShiftLabClassifier as ShiftLabClassifier
    from da_core.evaluation.scorecard import Outcome as Outcome
    from da_core.explain.explanation import Explanation as Explanation
    from da_core.explain.group import Group as Group
    from da_core.methods.catalog import make_method as make_method
    from da_core.methods.catalog import method_names as method_names
    from da_core.methods.member import Member as Member
    from da_core.predict.predictor import Predictor as Predictor
    from da_core.report.charts import plot as plot
    from da_core.review.accuracy import Accuracy as Accuracy
    from da_core.review.aim import Aim as Aim
    from da_core.review.claims import Guarantee as Guarantee
    from da_core.review.claims import RecallGuarantee as RecallGuarantee
    from da_core.review.counting import Shares as Shares
    from da_core.review.recall import Recall as Recall
    from da_core.study.adding import Added as Added
    from da_core.study.library import Library as Library
    from da_core.study.reviewing.reviewing import Questions as Questions
    from da_core.study.reviewing.step import ReviewStep as ReviewStep
    from da_core.study.study import Study as Study
    from da_core.study.summary import Standing as Standing
    from da_core.study.summary import Summary as Summary
    from da_core.study.target import Target as Target
    from da_core.support.errors import AmbiguityError as AmbiguityError
    from da_core.support.errors import InputError as InputError
    from da_core.support.errors import NewClassError as NewClassError
    from da_core.support.errors import NotApplicableError as NotApplicableError
    from da_core.support.errors import ShiftLabError as ShiftLabError
    from da_core.support.errors import StudyError as StudyError
    from da_core.support.findings import Finding as Finding
    from da_core.task.task import Task as Task
    from da_core.writers.tables import write_csv as write_csv
    from da_core.writers.tables import write_table as write_table


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'da_core' has no attribute '{name}'")
    return getattr(import_module(f"da_core.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
