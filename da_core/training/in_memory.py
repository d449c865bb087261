"""Training with no study folder, for benchmarks and the scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from da_core.checks.overview import Checks
from da_core.data.dataset import Dataset
from da_core.data.setup import Setup, Split, Truth
from da_core.data.task import Task
from da_core.encoders.catalog import Part, spaces_for
from da_core.encoders.spaces import Spaces
from da_core.methods.member import Member, train, with_distinct_names
from da_core.methods.request import Request
from da_core.shift.overview import Shift
from da_core.support.errors import NotApplicableError
from da_core.support.notebook import Reporter


def checks_of(
    dataset: Dataset, setup: Setup, split: Split, task: Task, spaces: Spaces, parts: Sequence[Part]
) -> Checks:
    return Checks(dataset, setup, split, Shift(spaces.task_in(task, spaces_for(parts)[0]), dataset))


def train_members(
    task: Task,
    truth: Truth | None,
    requests: Mapping[str, Request],
    spaces: Spaces,
    keeps_models: bool = True,
    report: Reporter = lambda *_: None,
) -> tuple[dict[str, Member], dict[str, str]]:
    """The members by key, and by name why any other could not be trained."""
    members, failures = [], {}
    for done, (key, request) in enumerate(requests.items()):
        report(done / len(requests), request.name)
        try:
            trained = train(task, key, request, spaces)
        except NotApplicableError as error:
            failures[request.name] = str(error)
            continue
        members.append(
            Member.of(trained if keeps_models else replace(trained, load_model=None), task, truth)
        )
    return with_distinct_names(members, {}), failures
