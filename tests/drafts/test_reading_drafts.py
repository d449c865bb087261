"""Drafts are read as models write them, and never taken as the truth."""

import json

import numpy as np
import pandas as pd
import pytest

from da_core import AmbiguityError, InputError, Study, load_data
from da_core.tables.model_answers import read_answers, read_confidences, stated_confidences
from tests.drafted import CLASSES, drafted_table

NAMES = ["billing", "card_lost", "not spam", "spam", "A*", "A", "-1"]
ANSWERS = {
    "billing": [
        "**Billing**",
        "Category: billing.",
        "**Category:** Billing",
        "Label: **billing**.",
        '"billing"',
        "`billing`",
        "BILLING!",
        "ｂｉｌｌｉｎｇ",
        '```json\n{"label": "billing", "confidence": 0.9}\n```',
        "<think>It could be spam.</think>\nbilling",
        "It mentions spam and a charge.\n\nFinal answer: billing",
        "billing\n\nIt is no spam.",
        "This message is about billing, not card lost.",
        "billing (90%)",
        "Billing - the customer was charged twice",
    ],
    "card_lost": ["Card lost", "card-lost", "The category is: card_lost"],
    "not spam": ["Not spam.", "I would say that this is not spam"],
    "A*": ["A*", "a*."],
    "-1": ["-1", "Sentiment: -1"],
    "": [
        "",
        "N/A",
        "I'm sorry, I can't tell if this is billing.",
        "It is either billing or spam here.",
        "This is not billing at all.",
        "billing_dispute",
        "weather",
    ],
}


@pytest.mark.parametrize("label", ANSWERS)
def test_an_answer_gives_its_class(label):
    read = read_answers(np.array(ANSWERS[label], object), NAMES, {})
    assert dict(zip(ANSWERS[label], read, strict=True)) == dict.fromkeys(ANSWERS[label], label)


def test_answers_follow_merged_classes_but_a_refusal_joins_none():
    answers = np.array(["**Cat**", "dog.", "fish", "I cannot tell."], object)
    rules = {"cat": "pet", "dog": "pet", "*": "other"}
    assert read_answers(answers, ["pet", "other"], rules).tolist() == ["pet", "pet", "other", ""]


@pytest.mark.parametrize(
    "cells",
    [
        [0.9, 0.5, None],
        [90, 50, None],
        ["90%", "0.5", "n/a"],
        ["0,9", "５０", ""],
        [9, 5, None],
        ["9/10", "2.5 out of 5", ""],
        ["High", "low", "?"],
        [np.log(0.9), np.log(0.5), None],
    ],
)
def test_a_confidence_on_any_scale(cells):
    np.testing.assert_allclose(read_confidences(np.array(cells, object)), [0.9, 0.5, np.nan])


def test_a_confidence_inside_the_answer():
    answers = np.array(["a (90%)", '{"label": "a", "confidence": 0.5}', "a"], object)
    np.testing.assert_allclose(stated_confidences(answers), [0.9, 0.5, np.nan])


def test_a_models_column_is_a_draft_unasked_and_no_question_shows_it():
    table, _ = drafted_table(60)
    table = table.assign(
        region=["north", "south"] * 30, llm_reasoning="It is about " + table.llm_label
    )
    study = Study().load(table)
    assert not len(study.task.labels)
    assert study.task.classes == tuple(CLASSES)
    assert study.dataset.schema.columns == ["a", "b", "c", "region"]
    assert list(map(str, study.dataset.schema.drafts)) == ["llm_label:llm_confidence"]
    assert not [name for name in study.review().sheet if "llm" in name]
    assert not [name for name in study.target.rows.table(np.arange(3)) if "llm" in name]


def test_a_draft_named_label_and_a_model_named_as_the_label():
    table, _ = drafted_table(60)
    renamed = table.rename(columns={"llm_label": "label"})
    assert not load_data(renamed, draft="label:llm_confidence").domains[0].labelled.any()
    assert load_data(table, label="llm_label").domains[0].labelled.all()


def test_a_models_column_about_something_else_stays_a_feature():
    table, _ = drafted_table(60)
    data = load_data(table.assign(label=["yes", "no"] * 15 + [""] * 30))
    assert not data.schema.drafts
    assert "llm_label" in data.schema.columns


def test_a_models_column_that_only_old_rows_have_is_asked_about():
    table, _ = drafted_table(60)
    with pytest.raises(AmbiguityError, match="seems to hold a model's labels"):
        load_data({"old": table[:40], "new": table[40:].iloc[:, :4]})


def test_what_matches_no_class_is_counted():
    table, _ = drafted_table()
    table.loc[:3, "llm_label"] = ["I cannot help with that.", "weather", "", "**Login**"]
    study = Study().load(table)
    assert study.task.classes == tuple(CLASSES)
    assert study.target.drafts[0].gaps == 3
    assert any(
        "no class to 3 of 400 rows" in own and "'weather'" in own for own in study.dataset.notes
    )


def test_a_few_labels_rule_out_no_class_but_a_source_does():
    table, truth = drafted_table()
    labels = truth.where(truth != "login", "").to_numpy()
    few = table.assign(label=np.where(np.arange(400) < 6, labels, ""))
    assert load_data(few).classes == tuple(CLASSES)
    source = table.assign(label=labels)[labels != ""]
    assert load_data({"old": source, "new": drafted_table(seed=1)[0]}).classes == tuple(CLASSES[:2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"draft": "gpt"}, "no column 'gpt'"),
        ({"draft": "llm_label:sure"}, "no column 'sure'"),
        ({"draft": "llm_label:id"}, "'id' holds no confidence"),
        ({"draft": "llm_label", "classes": "yes,no"}, "No answer in the draft 'llm_label'"),
    ],
)
def test_a_wrong_draft_names_the_fix(options, message):
    with pytest.raises(InputError, match=message):
        load_data(drafted_table(60)[0], **options)


def test_labels_that_a_model_wrote_are_their_classes():
    written = [
        "billing",
        "Billing.",
        "**Billing**",
        "login",
        "Category: login",
        "I can't tell.",
        "",
    ]
    data = load_data(pd.DataFrame({"x": range(7), "label": written}))
    assert data.domains[0].labels.tolist() == ["billing"] * 3 + ["login"] * 2 + [""] * 2


BATCH_LINES = {
    "chat": lambda text: {"response": {"body": {"choices": [{"message": {"content": text}}]}}},
    "responses": lambda text: {"response": {"body": {"output": [{"content": [{"text": text}]}]}}},
    "messages": lambda text: {"result": {"message": {"content": [{"type": "text", "text": text}]}}},
}


@pytest.mark.parametrize(
    ("kind", "flag"),
    [("chat", "--add-predictions"), ("responses", "--draft"), ("messages", "--draft")],
)
def test_a_batchs_answers_start_a_study(kind, flag, tmp_path, shiftlab):
    table, _ = drafted_table(60)
    table.iloc[:, :4].to_csv(tmp_path / "rows.csv", index=False)
    lines = [
        {
            "id": f"request {row.id}",
            "custom_id": row.id,
            **BATCH_LINES[kind](f"**{row.llm_label}**"),
        }
        for row in table[1:].itertuples()
    ]
    lines.append({"id": "last", "custom_id": table.id[0], "response": None, "error": {"code": 1}})
    (tmp_path / "gpt.jsonl").write_text("\n".join(map(json.dumps, lines[::-1])))
    files = tmp_path / "rows.csv", flag, tmp_path / "gpt.jsonl", "--out-all", tmp_path / "all.csv"
    drafts = json.loads(shiftlab("run", *files, "--json")[1])["drafts"]
    assert [(own["name"], own["gaps"], own["accuracy"]) for own in drafts] == [("gpt", 1, None)]
    assert (
        pd.read_csv(tmp_path / "all.csv").final_label[1:].tolist() == table.llm_label[1:].tolist()
    )


def test_a_tools_suggestions_are_a_draft(tmp_path):
    table, _ = drafted_table(30)
    tasks = [
        {
            "id": number,
            "data": {"text": f"A message that is number {number}"},
            "annotations": [],
            "predictions": [
                {
                    "score": row.llm_confidence,
                    "result": [
                        {
                            "from_name": "topic",
                            "type": "choices",
                            "value": {"choices": [row.llm_label]},
                        }
                    ],
                }
            ],
        }
        for number, row in enumerate(table.itertuples())
    ]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    (said,) = Study().load(tmp_path / "export.json").task.drafts.said.values()
    assert said.labels.tolist() == table.llm_label.tolist()
    assert said.confidences.tolist() == table.llm_confidence.tolist()


def test_sentences_are_no_classes_and_another_labellers_column_is_hidden():
    table, truth = drafted_table()
    wordy = table.llm_label.where(table.index % 3 == 0, "This ticket is about " + table.llm_label)
    study = Study().load(table.assign(llm_label=wordy, vendor=truth.str.upper().to_numpy()))
    assert study.task.drafts.said["llm_label"].labels.tolist() == table.llm_label.tolist()
    assert study.dataset.column_names == ["a", "b", "c"]


def test_an_answer_may_have_spaces_for_a_classs_underscores():
    table, _ = drafted_table(60)
    study = Study().load(table.assign(llm_label=table.llm_label.str.upper() + "_TEAM"))
    assert study.add_labels({"r0-0": "login team"}).added_labels == {"r0-0": "LOGIN_TEAM"}
