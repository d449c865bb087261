"""The one figure to quote and how it came about, in the same words for every front end."""

from da_core.ensemble.combine import Ensemble
from da_core.evaluation.measures import ACCURACY
from da_core.evaluation.scorecard import estimate_caveat, score_title, truth_title
from da_core.report.tables import describe_expectation
from da_core.study.models import Model
from da_core.study.study import Study
from da_core.study.summary import Summary
from da_core.support.text import counted, percent, percent_range

HOW = "Where this figure comes from"


def headline(summary: Summary, model: Model | None = None, bold: str = "") -> str:
    """What has been proved; or else the accuracy of `model`, by default the current ensemble."""
    if summary.guarantee is not None:
        return summary.guarantee.claim
    return "" if (model := model or summary.ensemble) is None else accuracy_text(model, bold)


def accuracy_text(model: Model, bold: str = "") -> str:
    """Under the model's measure, with one interval. `bold` goes around the figure."""
    if model.estimate is not None and model.sample is None:
        score = f"{bold}{percent(model.estimate.score(model.measure))}{bold}"
        return (
            f"{model.measure.title[0].upper()}{model.measure.title[1:]} on your "
            f"{counted(len(model.estimate.labels), 'labelled row')}: {score}. The other rows may "
            "differ. Only random ones can tell."
        )
    if (sample := model.sample) is not None and not (
        isinstance(model, Ensemble) and model.measure.name == ACCURACY
    ):
        score = f"{bold}{percent(sample.score(model.measure))}{bold}"
        interval = percent_range(sample.interval(model.measure))
        return f"Estimated {model.measure.title}: {score} (95% interval {interval})."
    unknown = "With no label to score on, nothing can be said of the accuracy. A review gives it."
    return describe_expectation(model, bold) or (unknown if len(model.predicted) else "")


def main_figure(ensemble: Ensemble) -> tuple[str, float | None, str]:
    """Its title, its value and its interval, as every other page has them."""
    measure, sample = ensemble.measure, ensemble.sample
    if sample is None and ensemble.estimate is not None:
        return score_title(ensemble.task, measure.title), ensemble.score, "the others may differ"
    if measure.name != ACCURACY and sample is not None:
        interval = percent_range(sample.interval(measure))
        return f"Estimated {measure.title}", ensemble.score, f"95% interval {interval}"
    interval = f"95% interval {percent_range(ensemble.expected_interval)}"
    if ensemble.expected_interval is None:
        note = "from no target label" if ensemble.expectation else "it needs labels"
        return "Accuracy, a guess", ensemble.expected_accuracy, note
    return "Estimated accuracy", ensemble.expected_accuracy, interval


def other_figures(model: Model) -> list[str]:
    """What the one figure was made from."""
    lines = [estimate_caveat(model.task) or ""]
    if isinstance(model, Ensemble) and model.estimate is None and model.expectation is not None:
        lines.append(
            "The guess comes from how sure the model is, and from how often the sources were right "
            "when they predicted each other."
        )
    if (sample := model.sample) is not None:
        lines.append(
            f"On {counted(len(sample.labels), 'random row')}, each predicted without its own "
            f"label, {percent(sample.accuracy.value)} were right "
            f"({percent_range(sample.accuracy.interval)})."
        )
        if isinstance(model, Ensemble) and len(model.predicted):
            lines.append(
                f"The model's mean confidence is {percent(model.mean_confidence)}. Blended, the "
                "two miss by less than either, so the estimate is their blend."
            )
        lines.append("The best score of many tries by hand runs high.")
    return list(filter(None, lines))


def describe_truth(accuracy: float | None) -> str:
    return "" if accuracy is None else f"{truth_title()}: {percent(accuracy)}."


def name_of(study: Study, model: Model) -> str:
    """An ensemble goes by the name that it was saved under, or else by its number of members."""
    if not isinstance(model, Ensemble):
        return model.name
    saved = [name for name, own in study.ensembles.items() if own.blend == model.blend]
    return (
        model.name
        if model.name in saved
        else next(iter(saved), counted(len(model.members), "member"))
    )


def describe_task(study: Study) -> str:
    """What was read, and what is to be labelled."""
    task = study.task
    return (
        f"Read {study.dataset.describe()}. '{task.target}' has "
        f"{counted(len(task.unlabelled), 'row')} to label, and "
        f"{counted(len(task.labelled_target_rows), 'label')}."
    )
