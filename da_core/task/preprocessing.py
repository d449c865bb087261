"""Feature scaling, written as a list of steps such as 'sqrt,standardise,unit'."""

from typing import Any

import numpy as np

from da_core.support.errors import InputError
from da_core.support.text import listed
from da_core.support.thinning import about

STEPS = {
    "auto": "chosen from the data",
    "none": "left as they are",
    "sqrt": "square root",
    "standardise": "standardised jointly",
    "standardise-per-domain": "standardised per domain",
    "centre-per-domain": "centred per domain",
    "unit": "unit length",
}
# For trees: missing values stay, and only wild cells are moved.
AS_GIVEN = "as given"
# In fewer dimensions a row's length is information, not nuisance.
WIDE = 32
# Where so few columns hold a row's length, unit length would drown the others.
_FEW_COLUMNS = 8
# Samples settle the steps and the fences, whatever the size of the data.
_SAMPLE_ROWS = 5_000
_FENCE_ROWS = 1_000
# Some 50 standard deviations of a bell curve, which leaves room for long tails.
_FENCE_RANGES = 10

Scaling = dict[str, Any]


def parse_steps(preprocessing: str) -> list[str]:
    steps = [step.strip().lower().replace("ize", "ise") for step in preprocessing.split(",")]
    if unknown := [step for step in steps if step not in STEPS]:
        raise InputError(
            f"Unknown preprocessing step {listed(unknown)}. Choose from {listed(STEPS, 10)}, "
            "separated by commas."
        )
    return steps


def describe_steps(steps: list[str]) -> str:
    return ", ".join(STEPS[step] for step in steps)


def fences(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the values past which a cell is wild: far outside the range of the others.

    That range leaves out 1% of the rows at each end. A column that is nearly constant has no fence.
    """
    ordered = np.sort(about(features, _FENCE_ROWS).T, axis=1).astype(float)
    counts = (~np.isnan(ordered)).sum(axis=1)

    def inwards(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places = np.clip([rows, counts - 1 - rows], 0, max(0, ordered.shape[1] - 1))
        low, high = np.take_along_axis(ordered, places.T, 1).T
        return low, high

    low, high = inwards(np.maximum(2, counts // 100))
    varies = np.less(*inwards(counts // 10)) & (counts >= 10) & (high > low)
    reach = np.where(varies, _FENCE_RANGES * (high - low), np.inf)
    return np.nan_to_num(low) - reach, np.nan_to_num(high) + reach


def automatic_steps(features: np.ndarray) -> list[str]:
    """Square-root magnitudes, standardise mixed units, and give wide rows unit length."""
    return scaling_variants(features)[0]


def scaling_variants(features: np.ndarray) -> list[list[str]]:
    """The automatic steps, then others that suit the data about as well but err differently."""
    sample = about(features, _SAMPLE_ROWS)
    low, high = fences(sample)
    sample = np.where((sample >= low) & (sample <= high), sample, 0)
    filled = np.maximum(1, (sample != 0).sum(axis=0))
    sizes, positive = np.abs(sample).sum(axis=0, dtype=float), (sample > 0).sum(axis=0) / filled
    # Most columns keep to one sign: they are counts or magnitudes, which have long tails.
    are_magnitudes = np.mean(np.maximum(positive, 1 - positive) > 0.98) > 0.8
    root = ["sqrt"] if are_magnitudes else []
    if sample.shape[1] < WIDE or not sizes.any():
        return [["standardise"], [*root, "standardise"]]
    # A row's length means something only if no few columns make up most of it.
    energy = sizes if root else np.einsum("ij,ij->j", sample, sample, dtype=float)
    if energy.sum() ** 2 / (energy**2).sum() < _FEW_COLUMNS:
        return [[*root, "standardise", "unit"], ["standardise"]]
    low, high = np.quantile((sizes / filled)[sizes > 0], [0.1, 1.0])
    # Columns 30 times apart in size have different units, so standardising comes first.
    variants = [[*root, "unit"], [*root, "unit", "standardise", "unit"]]
    return variants[::-1] if high > 30 * low else variants


def resolve_steps(preprocessing: str, features: np.ndarray) -> list[str]:
    if preprocessing == AS_GIVEN:
        return [AS_GIVEN]
    expanded = [
        automatic_steps(features) if s == "auto" else [s] for s in parse_steps(preprocessing)
    ]
    return [step for steps in expanded for step in steps]


def _column_means(points: np.ndarray, fallback: np.ndarray | float) -> np.ndarray:
    present = ~np.isnan(points)
    counts = present.sum(axis=0)
    sums = points.sum(axis=0, where=present, dtype=float)
    return np.where(counts > 0, sums / np.maximum(1, counts), fallback).astype(np.float32)


def _mean_and_spread(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = points.mean(axis=0, dtype=float)
    centred = points - mean.astype(np.float32)
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred, dtype=float) / len(points))
    # Variation at the level of float32 rounding is none.
    return mean, np.where(spread > 2e-7 * np.abs(mean), spread, 0)


def _affine(mean: np.ndarray, spread: np.ndarray | float) -> Scaling:
    scale = 1 / np.where(np.greater(spread, 0), spread, np.inf)
    return {"step": "affine", "mean": mean.astype(np.float32), "scale": scale.astype(np.float32)}


def _apply(stage: Scaling, points: np.ndarray) -> None:
    if stage["step"] == "impute":
        if "low" in stage:  # a model from before there were ends has only its fences
            ends = {"least": stage["low"], "most": stage["high"]} | stage
            np.copyto(points, ends["least"], "unsafe", points < stage["low"])
            np.copyto(points, ends["most"], "unsafe", points > stage["high"])
        np.copyto(points, stage["mean"], where=np.isnan(points))
    elif stage["step"] == "affine":
        points -= stage["mean"]
        points *= stage["scale"]
    elif stage["step"] == "sqrt":
        np.copysign(np.sqrt(np.abs(points)), points, out=points)
    elif stage["step"] == "unit":
        lengths = np.sqrt(np.einsum("ij,ij->i", points, points, dtype=float))
        points /= np.where(lengths > 0, lengths, 1).astype(np.float32)[:, None]


def _taming(points: np.ndarray) -> Scaling:
    """A wild cell moves to the end of its column's other values: still extreme, but harmless."""
    low, high = fences(points)
    is_tame = (points >= low) & (points <= high)
    ends = {
        "least": points.min(axis=0, where=is_tame, initial=np.inf),
        "most": points.max(axis=0, where=is_tame, initial=-np.inf),
    }
    return {"step": "impute", "low": low, "high": high, "mean": np.full(len(low), np.nan)} | ends


def _fit_stages(step: str, points: np.ndarray, blocks: list[np.ndarray]) -> list[Scaling]:
    """The step as it applies to each domain."""
    if step in ("sqrt", "unit", "none"):
        return [{"step": step}] * len(blocks)
    if step == "impute":
        _apply(shared := _taming(points), points)
        overall = _column_means(points, 0.0)
        return [shared | {"mean": _column_means(block, overall)} for block in blocks]
    mean, spread = _mean_and_spread(points)
    if step == "standardise":
        return [_affine(mean, spread)] * len(blocks)
    if step == "normalise":
        return [_affine(mean, float(np.linalg.norm(spread)) or 1.0)] * len(blocks)
    own = [_mean_and_spread(block) for block in blocks]
    if step == "centre-per-domain":
        return [_affine(own_mean, 1.0) for own_mean, _ in own]
    # A feature that barely varies in one domain must not be blown up there.
    return [
        _affine(own_mean, np.maximum(own_spread, 0.05 * spread)) for own_mean, own_spread in own
    ]


def fit_scaling(
    features: np.ndarray, domains: np.ndarray, steps: list[str], damping: np.ndarray | float = 1.0
) -> tuple[np.ndarray, list[Scaling]]:
    """Scale rows that are sorted by domain. Also return the stages of the last domain, the target.

    Wild cells are tamed and missing values imputed first.
    The result is centred, with a mean squared length of 1, so
    every method's defaults hold whatever the units were. No label is used. `damping` scales each
    column after it is standardised.
    """
    points = features.astype(np.float32)
    if steps == [AS_GIVEN]:
        _apply(stage := _taming(points), points)
        return points, [stage]
    blocks = np.split(points, np.flatnonzero(np.diff(domains)) + 1)
    target_stages = []
    for step in ["impute", *steps, "normalise"]:
        stages = _fit_stages(step, points, blocks)
        if step.startswith("standardise"):
            stages = [stage | {"scale": stage["scale"] * damping} for stage in stages]
        for stage, block in zip(stages, blocks, strict=True):
            _apply(stage, block)
        target_stages.append(stages[-1])
    return points, target_stages


def linear_scaling(stages: list[Scaling], features: np.ndarray) -> list[Scaling]:
    """The same steps with no taming, and with the usual length in place of each row's own."""
    points, linear = np.array(features, np.float32), []
    for stage in stages:
        if stage["step"] == "unit":
            length = np.median(np.linalg.norm(points, axis=1), keepdims=True)
            linear.append(_affine(np.zeros(1), length))
        elif stage["step"] != "impute":
            linear.append(stage)
        _apply(stage, points)
    return linear


def apply_scaling(stages: list[Scaling], features: np.ndarray) -> np.ndarray:
    points = np.array(features, np.float32)
    for stage in stages:
        _apply(stage, points)
    return points
