"""Words and choices that several pages share."""

from da_core.data.preprocessing import describe_steps, parse_steps

PREPROCESSING = (
    *("auto", "none", "standardise", "standardise-per-domain", "unit", "sqrt,unit"),
    *("sqrt,standardise,unit", "sqrt,standardise-per-domain,unit", "auto,centre-per-domain"),
)
ESTIMATE_HELP = "On the labelled target rows, each predicted by models not trained on it."
TEST_HELP = "On the rows to predict whose truth is known. It is never used to train or to choose."


def describe_preprocessing(steps: str) -> str:
    return describe_steps(parse_steps(steps)).capitalize()
