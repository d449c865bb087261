"""What the docs show, and programs may therefore rely on."""

import inspect
import re

import click
import pytest

import da_core
from da_core.cli.main import shiftlab
from da_core.ensemble.voting import RULES
from da_core.methods.catalog import CATALOG
from da_core.training.recipes import RECIPES
from tests.conftest import ROOT

HOW = "jobs=None, scheduler=None, progress=None"
SIGNATURES = {
    "load_data": "data, *, truth=None, **options",
    "load_demo": "target='MNIST'",
    "make_method": "name, **params",
    "method_names": "",
    "write_csv": "table, path",
    "write_table": "table, path",
    "Study.review": "answers=None, *, aim=None, goal=None, budget=None, find=None, margin=None, "
    f"target=None, by=None, ask_twice=None, count=None, new_classes=(), {HOW}",
    "Study.class_shares": "",
    "Study.add": "data, *, name=None, truth=None, train=True, **options",
    "Study.for_target": "name",
    "Study.undo_merge": "",
    "Study.finished": "model=None",
    "Study.guarantee": "model=None",
    "run_benchmark": "data, *, recipe='auto', methods=(), targets=None, sources=None, "
    "labels_per_class=3, draws=None, draws_file=None, suite=None, preprocessing='auto', seed=0, "
    f"folder=None, {HOW}",
    "Study": "path=None, *, name=None",
    "Study.open": "path",
    "Study.import_from": "file, path",
    "Study.export_to": "file, *, current_only=False",
    "Study.load": "data, **setup",
    "Study.configure": "**changes",
    "Study.train": f"recipe='auto', *, sources=None, encoder=None, metric=None, {HOW}",
    "Study.train_method": f"method, *, encoder=None, {HOW}, **params",
    "Study.member": "name",
    "Study.rename_member": "member, name",
    "Study.delete_member": "member",
    "Study.combine": "members=None, *, rule='probability-sum', suggest=False, shares=None, "
    "calibrate=False, metric='accuracy', positive=None, threshold=None, recall=None",
    "Study.save_ensemble": "ensemble, name",
    "Study.delete_ensemble": "name",
    "Study.lowest_divergence": "",
    "Study.predictions": "model=None, *, probabilities=True",
    "Study.all_predictions": "",
    "Study.predict": "data, model=None, *, probabilities=True, download=False, **options",
    "Study.rows_to_label": "count=10, model=None",
    "Study.add_labels": "labels, *, new_classes=()",
    "Study.remove_labels": "ids",
    "Study.retrain": f"*, {HOW}",
    "Study.rename": "name",
    "Study.revise": "**options",
    "Study.reliance": "model=None",
    "Study.similar_rows": "id, count=5",
    "Study.fix": "finding",
    "Study.unfamiliar": "model=None",
    "Study.return_to": "setup_id",
    "Study.ensembles_with": "member",
    "Study.add_estimator": "estimator, name=None, *, sources=None, encoder=None, "
    "progress=None, **params",
    "Study.add_predictions": "predictions, name=None, *, saw_labels=None",
    "Study.export_model": "file, model=None",
    "Study.export_contents": "current_only=False",
    "Study.predict_to": "data, out, model=None, *, probabilities=True, download=False, **options",
    "Predictor.open": "file",
    "Predictor.predict": "data, *, probabilities=True, download=False, **options",
    "Predictor.predict_to": "data, out, *, probabilities=True, download=False, **options",
    "ShiftLabClassifier": "recipe='auto', *, method=None, method_params=None, target=None, "
    "convention='shiftlab', metric='accuracy', preprocessing='auto', encoder=None, folds=5, "
    "random_state=0, n_jobs=None",
    "ShiftLabClassifier.fit": "X, y, sample_domain=None",
    "plot": "study, chart='map', model=None",
}
READING = (
    "label domain id ignore missing no-label merge header no-header delimiter decimal encoding"
)
TRAINING = (
    "sources recipe method labels-per-class preprocessing seed jobs scheduler target out json"
)
READING += " text image keep group categorical date-order map-labels"
TRAINING += " encoder metric"
FLAGS = {
    "": "port no-browser host allow-host version",
    "inspect": f"{READING} demo truth json",
    "run": f"{READING} {TRAINING} demo truth folds add-labels rule suggest calibrate shares study "
    "no-probabilities out-members to-label report verbose device",
    "predict": f"{READING} model out no-probabilities",
    "benchmark": f"{READING} {TRAINING} demo truth draws draws-file suite",
    "labels": "add set remove discard-aside new-classes out",
    "similar": "count",
    "review": "goal budget count answers out out-all json",
    "retrain": "jobs scheduler",
    "manage": "name setup rename-member delete-member tick save-ensemble replace delete-ensemble",
    "methods": "",
    "export": "",
    "import": "",
}
FLAGS["export"] += " model-only model current-only"
FLAGS["run"] += " add-predictions saw-labels saw-no-labels"
FLAGS["inspect"] += " leave-out shared-columns"
FLAGS["review"] += " out-skipped"
FLAGS["run"] += " classes split-by"
FLAGS["review"] += " find margin target by ask-twice"
FLAGS["labels"] += " recheck disputes by"
GRID = "sources combinations kernels c_values nu_values search"
RIDGE = "sources combinations gamma domain_weight ridge"
METRIC = "sources combinations classifier dimensions iterations rate target_weight rounds"
PARAMETERS = {
    "target-only": "",
    "sources-only": "sources kernel c",
    "pooled": "sources kernel c",
    "svm-search": GRID,
    "binarised-svm": GRID,
    "tradaboost": "sources combinations kernel c rounds target_share error use",
    "multi-source-tradaboost": "sources kernel c rounds target_share error",
    **{f"{o}-{s}": METRIC for o in ("knn", "ncm", "ncmc") for s in ("ml", "mlt", "mlda")},
    "kernel-ridge": RIDGE,
    "gaussian-em": f"{RIDGE} strength",
    "graph-smoothing": f"{RIDGE} strength neighbours",
    "self-training": f"{RIDGE} strength rounds",
    "weighted-linear": "sources c target_share",
    "linear-transport": "sources c shrinkage",
    "entropic-transport": "sources c smoothing class_weight",
    "coral": "sources c shrinkage",
    "subspace-alignment": "sources c dimensions",
}


def test_the_package_and_a_study_offer_just_what_the_reference_names():
    code = re.findall(r"`([^`\n]+)`", (ROOT / "docs" / "reference.md").read_text("utf-8"))
    documented = set(re.findall(r"\w+", " ".join(code)))
    offered = [*da_core.__all__, *(name for name in dir(da_core.Study) if name[0] != "_")]
    assert [name for name in offered if name not in documented] == []
    assert all(getattr(da_core, name).__name__ == name for name in da_core.__all__)


def signature_of(function):
    """By name: each parameter's kind and default, and its place if it can be given by that."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    return {
        p.name: (p.kind, p.default, place if p.kind == p.POSITIONAL_OR_KEYWORD else None)
        for place, p in enumerate(parameters)
    }


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_documented_call_still_fits(name):
    owner, _, method = name.partition(".")
    found = getattr(getattr(da_core, owner), method) if method else getattr(da_core, owner)
    wanted, offered = signature_of(eval(f"lambda {SIGNATURES[name]}: None")), signature_of(found)
    assert {key: offered.get(key) for key in wanted} == wanted
    assert all(
        own[1] is not inspect.Parameter.empty for n, own in offered.items() if n not in wanted
    )


def test_the_attributes(trained):
    scores = "name probabilities out_of_fold estimated_accuracy interval test_accuracy divergence"
    scores += " predict_proba summary"
    for owner, names in (
        (
            trained,
            "name path dataset task added_labels members failures damaged ensemble ensembles",
        ),
        (trained, "findings labels needs_retraining other_setups"),
        (trained.members[0], "out_of_date"),
        (trained.ensemble, "out_of_date lacking expected_accuracy expected_interval"),
        (trained.task, "classes sources target unlabelled"),
        (trained.dataset, "names classes notes class_counts summary"),
        (trained.members[0], f"{scores} method params family notes seconds history estimator"),
        (trained.ensemble, f"{scores} members rule shares share_divergence warnings"),
    ):
        assert [name for name in names.split() if not hasattr(owner, name)] == []


@pytest.mark.parametrize("name", FLAGS)
def test_a_commands_flags(name):
    command = shiftlab.get_command(click.Context(shiftlab), name) if name else shiftlab
    flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
    assert {f"--{flag}" for flag in FLAGS[name].split()} <= flags


def test_the_names_of_methods_parameters_rules_and_recipes():
    for method, names in PARAMETERS.items():
        known = {parameter.name for parameter in CATALOG[method].parameters}
        assert {*names.split(), "preprocessing", "seed"} <= known
    plain = "majority", "probability-sum"
    assert {*plain, *(f"weighted-{rule}" for rule in plain), "evidence", "confusion"} <= set(RULES)
    assert {"auto", "quick", "paper"} <= set(RECIPES)
