"""Exports in the shapes that the tools' own exporters write, with names that a project chose."""

import json

import pandas as pd
import pytest

from da_core import AmbiguityError, Study, load_data

TEXTS = [f"This is message number {n} from a customer" for n in range(12)]
GIVEN = ["pos", "neg"] * 4 + [""] * 4
GUESSED = ["neg", "neg", "pos"] * 4


def saved(path, rows):
    path.write_text(
        json.dumps(rows) if path.suffix == ".json" else "\n".join(map(json.dumps, rows))
    )
    return path


def assert_read(data, inputs=("text",), labels=GIVEN, **options):
    dataset = load_data(data, **options)
    assert (dataset.domains[0].labels.tolist(), *dataset.schema.titles) == (labels, *inputs)
    return dataset


def assert_suggestions_are_kept_unseen(dataset):
    assert dataset.domains[0].cells.columns["suggestion"].tolist() == GUESSED
    study = Study().load(dataset)
    assert not {"pos", "neg"} & {*study.labels.sheet(study.task.ids[-4:]).to_numpy().ravel()}


@pytest.mark.parametrize("kind", ["choices", "taxonomy"])
def test_label_studios_tasks(tmp_path, kind):
    def results(label):
        value = {kind: [label if kind == "choices" else [label]]}
        note = {"from_name": "why", "type": "textarea", "value": {"text": ["Just so"]}}
        return [{"from_name": "mood", "type": kind, "value": value}, note]

    tasks = [
        {
            "id": n,
            "data": {"text": text, "id": f"T-{n}", "label": GUESSED[n]},
            "annotations": [{"completed_by": 1, "result": results(GIVEN[n])}] * bool(GIVEN[n]),
            "predictions": [{"score": 0.7, "result": results(GUESSED[n])}],
        }
        for n, text in enumerate(TEXTS)
    ]
    dataset = assert_read(saved(tmp_path / "any name.json", tasks))
    assert dataset.domains[0].ids[1] == "T-1"
    assert_suggestions_are_kept_unseen(dataset)


@pytest.mark.parametrize("form", ["{}", '[{{"taxonomy": [["{}"]]}}]', '{{"choices": ["{}"]}}'])
def test_label_studios_table_has_its_control_under_any_name(tmp_path, form):
    table = pd.DataFrame({"category": ["mail", "web", "web"] * 4, "id": range(12), "text": TEXTS})
    answered = {"mood": list(map(form.format, GIVEN[:8])), "annotation_id": range(50, 58)}
    answered |= {"annotator": 1, "agreement": [50, 100] * 4, "lead_time": 2.5}
    table.join(pd.DataFrame(answered)).to_csv(path := tmp_path / "a.csv", index=False)
    assert_read(path, ("category", "text"))
    pd.read_csv(path)[:8].to_csv(path, index=False)
    with pytest.raises(AmbiguityError, match="'category', 'mood'"):
        load_data(path)
    assert_read(path, ("category", "text"), GIVEN[:8], label="mood")


def test_argillas_nested_records(tmp_path):
    records = [
        {
            "id": f"u{n}",
            "fields": {"text": text},
            "metadata": {},
            "suggestions": {"label": {"value": GUESSED[n], "score": 0.6, "agent": "m"}},
            "responses": {"label": [{"value": GIVEN[n], "user_id": "ab"}]} if GIVEN[n] else {},
            "vectors": {},
            "status": "completed" if GIVEN[n] else "pending",
            "_server_id": f"s{n}",
        }
        for n, text in enumerate(TEXTS)
    ]
    assert_suggestions_are_kept_unseen(assert_read(saved(tmp_path / "a.json", records)))
    unanswered = saved(tmp_path / "b.json", [own | {"responses": {}} for own in records])
    assert_read(unanswered, labels=[""] * 12, classes="pos,neg")


def test_in_prodigys_yes_or_no_task_a_rejection_is_no(tmp_path):
    answers = {"pos": "accept", "neg": "reject", "": "ignore"}
    lines = [
        {"text": text, "label": "SPAM", "_input_hash": n, "answer": answers[GIVEN[n]]}
        for n, text in enumerate(TEXTS)
    ]
    assert_read(saved(tmp_path / "a.jsonl", lines), labels=["SPAM", "not SPAM"] * 4 + [""] * 4)


def test_doccanos_lines(tmp_path):
    lines = [
        {"id": n, "text": text, "Comments": [], "label": [GIVEN[n]] * bool(GIVEN[n])}
        for n, text in enumerate(TEXTS)
    ]
    assert_read(saved(tmp_path / "all.jsonl", lines))


DECIDED = ["1", "0"] * 4 + [""] * 4


@pytest.mark.parametrize(
    "columns",
    [
        {"label": [1, 0] * 2 + [-1] * 8, "asreview_label": [None] * 4 + [1, 0] * 2 + [None] * 4},
        {"included_flag": [1, 0] * 4 + [-1] * 4},
    ],
)
@pytest.mark.parametrize("names", [("title", "abstract"), ("primary_title", "notes_abstract")])
def test_asreviews_table(names, columns):
    table = pd.DataFrame(dict.fromkeys(names, TEXTS) | columns).assign(asreview_time="10:00")
    table[names[1]] = TEXTS[::-1]
    assert_read(table, ("title", "abstract"), DECIDED)


@pytest.mark.parametrize(
    ("notes", "labels"),
    [
        (["<p>ASReview_relevant</p>", "Read.\nN1  - So. ASReview_irrelevant. No"], ["1", "0"]),
        (
            [f'RAYYAN-INCLUSION: {{"Ada"=>"{own}"}} | x' for own in ("Included", "Excluded")],
            ["Included", "Excluded"],
        ),
    ],
)
def test_decisions_among_the_notes_of_references_saved_as_text(tmp_path, notes, labels):
    notes = notes * 4 + ["ASReview_not_seen"] * 4
    records = [
        f"{n}.\nTY  - JOUR\nTI  - {text}\nAB  - More on {text}\nN1  - {notes[n]}\nER  - \n"
        for n, text in enumerate(TEXTS)
    ]
    (tmp_path / "a.txt").write_text("\n" + "\n".join(records))
    assert_read(tmp_path / "a.txt", ("title", "abstract"), labels * 4 + [""] * 4)


def test_embases_long_names_are_its_header(tmp_path):
    table = pd.DataFrame({"Title": TEXTS, "Author Names": "Doe J.", "Abstract": TEXTS[::-1]})
    table["Emtree Drug Index Terms (Major Focus)"] = [f"drug {n}, other drug" for n in range(12)]
    table.to_csv(tmp_path / "a.csv", index=False, quoting=1)
    assert_read(tmp_path / "a.csv", ("Title", "Abstract"), [""] * 12, classes="in,out")


@pytest.mark.parametrize("names", [("workers", "readers"), ("reader 1", "reader 2")])
def test_ordinary_columns_are_no_peoples_answers(names):
    values = [1, 2, 3] * 4 if names[0] == "workers" else [n + 0.5 for n in range(12)]
    table = pd.DataFrame({names[0]: values, names[1]: values[::-1], "outcome": GIVEN})
    assert_read(table, names)


def test_a_column_that_may_sum_up_the_people_is_asked_about():
    table = pd.DataFrame({"text": TEXTS, "rater1": GUESSED, "rater2": GUESSED, "final": GIVEN})
    with pytest.raises(AmbiguityError, match="'final' holds the same classes") as raised:
        load_data(table)
    found = [load_data(table, **dict([own])).domains[0] for own in raised.value.answers.values()]
    assert [own.labels.tolist() for own in found] == [GIVEN, GUESSED]


def test_embase_with_a_field_a_line_or_with_a_column_of_ones_own(tmp_path):
    lines = (f'"TITLE","{t}"\n"AUTHOR NAMES","A","B"\n"ABSTRACT","On {t}"\n\n' for t in TEXTS)
    (tmp_path / "a.csv").write_text("".join(lines))
    assert_read(tmp_path / "a.csv", ("title", "abstract"), [""] * 12, classes="in,out")
    table = pd.DataFrame({"Title": TEXTS, "Author Names": "Doe J.", "Decision": GIVEN})
    with pytest.raises(AmbiguityError, match="could be 'Decision'"):
        load_data(table)


def test_an_issue_trackers_tags_are_their_names():
    tags = [[{"id": 7, "name": own}] * bool(own) for own in GIVEN]
    assert_read(pd.DataFrame({"text": TEXTS, "labels": tags}))
