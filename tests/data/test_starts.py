"""Whatever people start with is read with no option."""

import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

from da_core import InputError, NotApplicableError, Study, load_data
from da_core.encoders import catalog
from da_core.training import recipes
from tests.media import picture
from tests.shifted import one_table

TOPICS = {
    "billing": ("invoice", "payment", "refund", "receipt"),
    "delivery": ("parcel", "courier", "shipment", "tracking number"),
    "account": ("password", "username", "login", "profile"),
}
FORMS = (
    "Please help me with my {} today",
    "What has happened to the {}?",
    "I have lost the {} again",
)
TEXTS = [
    form.format(word)
    for form in FORMS
    for words in zip(*TOPICS.values(), strict=True)
    for word in words
]
LABELS = list(TOPICS) * 12
# The last twelve rows have no accepted answer.
GIVEN = LABELS[:24] + [""] * 12
WRONG = LABELS[1:] + LABELS[:1]
ROWS = list(enumerate(zip(TEXTS, GIVEN, WRONG, strict=True), 1))
TABLE, TRUTH = one_table(labels=8, rows=20, sources=0)


def label_studio(file):
    def annotation(who, label, **more):
        result = {"type": "choices", "from_name": "topic", "value": {"choices": [label]}}
        return {"completed_by": who, "result": [result], **more}

    tasks = [
        {
            "id": n,
            "annotations": [annotation(7, wrong, was_cancelled=True)]
            + [annotation(1, own)] * bool(own),
            "predictions": [annotation(0, wrong)],
            "data": {"text": text},
        }
        for n, (text, own, wrong) in ROWS
    ]
    file.write_text(json.dumps(tasks, indent=1))


def label_studio_table(file):
    lines = [(n, text, own, who, 2 * n + who, 1.5) for n, (text, own, _) in ROWS for who in (1, 2)]
    pd.DataFrame(
        lines, columns=["id", "text", "choice", "annotator", "annotation_id", "lead_time"]
    ).to_csv(file, index=False)


def prodigy(file, as_choice=False):
    lines = []
    for n, (text, own, wrong) in ROWS:
        for label, answer in [(wrong, "reject"), (own or wrong, "accept" if own else "ignore")]:
            chosen = {"accept": [label], "options": [{"id": name} for name in TOPICS]}
            line = {"text": text, "_input_hash": -n, "_task_hash": n, "answer": answer}
            lines.append(json.dumps(line | (chosen if as_choice else {"label": label})))
    file.write_text("\n".join(lines))


def argilla(file):
    records = [
        {
            "id": f"r{n}",
            "status": "pending",
            "text": text,
            "topic.responses": [wrong, own or wrong],
            "topic.responses.users": ["u1", "u2"],
            "topic.responses.status": ["draft", "submitted" if own else "discarded"],
            "topic.suggestion": wrong,
        }
        for n, (text, own, wrong) in ROWS
    ]
    pd.DataFrame(records).to_parquet(file) if file.suffix == ".parquet" else pd.DataFrame(
        records
    ).to_csv(file, index=False)


def people():
    table = pd.DataFrame({"id": range(1, 37), "text": TEXTS})
    return table, {"1": WRONG[:24] + [""] * 12, "2": GIVEN, "3": GIVEN}


def annotator_columns(file):
    table, answers = people()
    table.assign(**{f"annotator_{who}": own for who, own in answers.items()}).to_csv(
        file, index=False
    )


def doccano(file):
    table, answers = people()
    with zipfile.ZipFile(file, "w") as archive:
        for who, own in answers.items():
            archive.writestr(f"user{who}.csv", table.assign(label=own).to_csv(index=False))


@pytest.mark.parametrize(
    ("name", "write", "givers"),
    [
        ("project-1.json", label_studio, {"1"}),
        ("project.csv", label_studio_table, {"1", "2"}),
        ("done.jsonl", prodigy, {""}),
        ("choice.jsonl", lambda file: prodigy(file, True), {""}),
        ("records.parquet", argilla, {"u2"}),
        ("records.csv", argilla, {"u2"}),
        ("votes.csv", annotator_columns, {"annotator 1", "annotator 2", "annotator 3"}),
        ("export.zip", doccano, {"user1", "user2", "user3"}),
    ],
)
def test_only_accepted_answers_are_labels(name, write, givers, tmp_path):
    write(tmp_path / name)
    study = Study().load(tmp_path / name).load(tmp_path / name)
    (domain,) = study.dataset.domains
    assert (domain.labels.tolist(), list(study.dataset.schema.titles)) == (GIVEN, ["text"])
    votes = study.guarantee().ledger.votes
    assert (len(votes), set(votes[0])) == (24, givers)
    assert not study.guarantee().ledger.entries  # they stay with the file, however often it is read
    assert study.configure(labels_per_class=1).added_labels == {}  # hidden labels stay hidden
    assert len(study.predict(tmp_path / name, study.train_method("pooled", encoder="ngrams"))) >= 36


def test_several_questions_need_one_to_be_named(tmp_path):
    argilla(tmp_path / "a.parquet")
    table = pd.read_parquet(tmp_path / "a.parquet").assign(
        **{"tone.responses": [["calm"], ["cross"]] * 18}
    )
    with pytest.raises(InputError, match="several questions: 'topic', 'tone'"):
        load_data(table)
    assert load_data(table, label="tone").classes == ("calm", "cross")


def test_literature_searches(tmp_path):
    marks = ["ASReview_relevant", "ASReview_irrelevant", "ASReview_not_seen"]
    decisions = ['{"Ann"=>"Included"}', '{"Ann"=>"Excluded", "Bo"=>"Maybe"}', '{"Bo"=>"Maybe"}']
    papers = pd.DataFrame({"title": TEXTS, "abstract": TEXTS[::-1], "year": range(1990, 2026)})
    ris = "TY  - JOUR\nTI  - {}\nAB  - {}\nPY  - {}\nN1  - {}\nER  - \n\n"
    pubmed = "PMID- {2}\nTI  - {0}\nAB  - The start\n      {1}\nFAU - Doe, J\n\n"
    (tmp_path / "a.ris").write_text(
        "".join(ris.format(*p, marks[n % 3]) for n, p in papers.iterrows())
    )
    (tmp_path / "set.txt").write_text("".join(pubmed.format(*p) for _, p in papers.iterrows()))
    rayyan = papers.assign(
        key=papers.year, notes=[f"RAYYAN-INCLUSION: {own}" for own in decisions] * 12
    )
    for data, wanted in (
        (tmp_path / "a.ris", ["1", "0", ""]),
        (papers.assign(included=[1, 0, -1] * 12), ["1", "0", ""]),
        (rayyan, ["Included", "Excluded", ""]),
    ):
        dataset = load_data(data)
        assert (dataset.domains[0].labels.tolist(), list(dataset.schema.titles)) == (
            wanted * 12,
            ["title", "abstract"],
        )
    papers.assign(**{"Author Names": "Doe J."}).to_csv(tmp_path / "embase.csv", index=False)
    for name, abstract in (("set.txt", f"The start {TEXTS[-1]}"), ("embase.csv", TEXTS[-1])):
        study = Study().load([tmp_path / "a.ris", tmp_path / name])
        assert study.labels.sheet(study.task.ids[-36:][:1]).abstract[0] == abstract
    (tmp_path / "a.ris").write_text((tmp_path / "a.ris").read_text()[:-9])
    with pytest.raises(InputError, match="a.ris is cut short"):
        load_data(tmp_path / "a.ris")


@pytest.mark.parametrize(
    "names", [None, ("Train.CSV", "TEST.csv"), ("train.csv", "val.csv", "test.csv")]
)
def test_one_table_or_a_training_and_a_test_file(names, tmp_path, shiftlab):
    table = TABLE.drop(columns="domain")
    known, rest = table[:24], table[24:].drop(columns="label")
    parts = {1: [table], 2: [known, rest], 3: [known[:15], known[15:], rest]}[
        len(names := names or ["all.csv"])
    ]
    for name, part in zip(names, parts, strict=True):
        part.to_csv(tmp_path / name, index=False)
    code, said, _ = shiftlab(
        "run", *(tmp_path / name for name in names), "--out", tmp_path / "out.csv"
    )
    assert (code, "random rows" in said) == (0, True)
    names_read = load_data([tmp_path / name for name in names]).names
    assert names_read == [name.rpartition(".")[0] for name in names]
    assert (pd.read_csv(tmp_path / "out.csv").prediction == TRUTH.label.to_numpy()).mean() > 0.9


def test_a_labelled_test_file_is_scored_and_not_learned_from():
    table = one_table(labels=12)[0].replace(
        {"domain": {"s0": "train", "s1": "Valid", "target": "Test"}}
    )
    study = Study().load(table)
    assert (study.task.target, len(study.task.labelled_target_rows), study.target.has_truth) == (
        "Test",
        0,
        True,
    )


@pytest.mark.parametrize("layout", ["folders", "loose", "names", "stems", "uploads", "labels.json"])
def test_pictures(layout, tmp_path):
    names = {f"img{n}": ("box", "disc")[n % 2] for n in range(8)}
    given = {name: label if name < "img6" else "" for name, label in names.items()}
    for n, (name, label) in enumerate(given.items()):
        folder = {"folders": f"Train/{label}" if label else "TEST", "loose": label or "test"}
        path = tmp_path / "in" / folder.get(layout, "data") / f"{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(picture(names[name], seed=n))
    forms = {"names": "{}.png", "stems": "{}", "uploads": "/data/upload/7/50cb78ae-{}.png"}
    data = tmp_path / "in"
    if layout in forms:
        table = pd.DataFrame({"image": map(forms[layout].format, given), "label": given.values()})
        table.to_csv(data := tmp_path / "in" / "all.csv", index=False)
    elif layout == "labels.json":
        labels = {name: ["box", "disc"].index(own) if own else None for name, own in given.items()}
        (data / layout).write_text(
            json.dumps({"classes": ["box", "disc"], "labels": labels}, indent=2)
        )
        data = shutil.make_archive(tmp_path / "packed", "zip", data)
    domains = load_data(data).domains
    assert len(domains) == 1 + (layout == "folders")
    assert sorted(label for own in domains for label in own.labels) == sorted(given.values())
    assert len({cell for own in domains for cells in own.content.values() for cell in cells}) == 8


def test_split_by_dates_or_values():
    days = pd.date_range("2023-11-20", periods=60, freq="2D")
    table = TABLE.drop(columns="domain").assign(when=days.strftime("%d/%m/%Y"))[::-1]
    assert "split_by='when:month'" in load_data(table).notes[-1]
    study = Study().load(load_data(table, split_by="when:month"))
    assert study.dataset.names == ["2023-11", "2023-12", "2024-01", "2024-02", "2024-03"]
    assert (study.task.target, "when" in study.labels.sheet(study.task.ids[-1:])) == (
        "2024-03",
        True,
    )
    assert study.revise(ignore=["f0"]).dataset.schema.split_by == "when:month"
    months = load_data(table.assign(when=days.strftime("%b %Y")[::-1]), split_by="when")
    assert months.names == ["Nov 2023", "Dec 2023", "Jan 2024", "Feb 2024", "Mar 2024"]
    for split_by, message in (("when:hour", "may end in :day"), ("f1:year", "holds no dates")):
        with pytest.raises(InputError, match=message):
            load_data(table, split_by=split_by)


def test_a_quantity_and_several_labels_are_warned_of():
    table = TABLE.drop(columns="domain")
    for labels, kind in (
        (20 + np.arange(60) % 31, "quantity"),
        (["a", "b", "a+b"] * 20, "several-labels"),
    ):
        assert kind in {finding.kind for finding in load_data(table.assign(label=labels)).findings}
    assert load_data(table.assign(label=np.arange(60) % 31)).notes == ()
    binned = load_data(table.assign(label=20.5 + np.arange(60)), map_labels="<35=low,>=35=high")
    assert binned.classes == ("high", "low")


def test_a_key_of_the_users_own_names_rows_too():
    table = TABLE.drop(columns=["domain", "id"]).assign(CustomerId=9000 - 7 * np.arange(60))
    truth = table[["CustomerId"]][24:].assign(label=TRUTH.label)
    study = Study().load(load_data(table, truth=truth))
    assert study.add_predictions(truth, "mine").test_accuracy == 1
    assert study.add_labels(truth[:1]).added_labels == {"25": TRUTH.label.iloc[0]}
    predictions = study.predictions(probabilities=False)
    assert list(predictions) == ["id", "prediction", "confidence", "CustomerId"]
    assert (predictions.CustomerId[0], "CustomerId" in list(study.dataset.schema.titles)) == (
        "8825",
        False,
    )


@pytest.mark.parametrize(
    "content", ["a\nb c\n", "a: one\nb c: two, three", "name,about\na,one\nb c,two"]
)
def test_a_file_of_class_names(content, tmp_path):
    (file := tmp_path / ("names.csv" if "about" in content else "names.txt")).write_text(content)
    schema = load_data(TABLE.drop(columns="label"), classes=str(file)).schema
    assert (list(schema.classes), schema.classes["a"]) == (["a", "b c"], "one" * ("one" in content))
    with pytest.raises(InputError, match="needs 2 to"):
        load_data(TABLE, classes="cat")


def test_a_table_with_no_labels_starts_at_the_review(tmp_path, shiftlab):
    table, truth = one_table(labels=0, rows=40, sources=0)
    table.drop(columns="label").to_csv(tmp_path / "a.csv", index=False)
    code, out, _ = shiftlab(
        "run", tmp_path / "a.csv", "--classes", "cat,dog,owl,emu", "--study", tmp_path / "s"
    )
    assert (code, "Start with the review" in out) == (0, True)
    study, true = Study.open(tmp_path / "s"), dict(truth.to_numpy())
    step = study.review(
        dict.fromkeys(study.review(goal=0.8).ids, "cat")
    )  # one class teaches nothing
    assert step.step == "random"
    study.add_labels({i: true[i] for i in study.added_labels})
    while step.status == "asking":
        step = study.review({i: true[i] for i in step.ids})
    assert (study.finished().final_label == truth.label).mean() >= step.lower_bound >= 0.8


def test_without_the_extra_text_starts_at_the_review_too(monkeypatch):
    monkeypatch.setattr(catalog, "has_extra", lambda: False)
    study = Study().load(load_data(pd.DataFrame({"text": TEXTS}), classes=list(TOPICS)))
    with pytest.raises(NotApplicableError, match=r"Start with the review.*\[embed\]"):
        study.train()
    assert recipes.INSTALL in study.target.planner().why_untrainable


def test_names_alone_label_text_and_lose_their_weight_when_they_say_nothing():
    study = Study().load(
        load_data(pd.DataFrame({"text": TEXTS}), classes="billing,delivery,account")
    )
    ensemble = study.train()
    assert (study.predictions().prediction == LABELS).mean() > 0.8
    assert (ensemble.expected_accuracy, ensemble.estimated_accuracy) == (None, None)
    assert study.predict(pd.DataFrame({"text": TEXTS[1:2]})).prediction[0] == "delivery"
    swapped = dict(zip(TOPICS, WRONG, strict=False))
    table = pd.DataFrame({"text": TEXTS, "label": [swapped.get(own, "") for own in GIVEN]})
    ensemble = study.load(load_data(table, classes=list(TOPICS))).train()
    assert "class-names" in [member.method for member in ensemble.members]
    assert (study.predictions().prediction == WRONG[24:]).mean() > 0.9
