"""However a file holds several codes, it gives the same sets, and gets them back in its shape."""

import json

import numpy as np
import pytest

from da_core import AmbiguityError, InputError, Study, load_data, write_table
from da_core.support.codes import NO_CODE, codes_of
from tests.coded import CODES, coded_table

TABLE, TRUTH = coded_table()
CELLS, SETS = TABLE.drop(columns="label"), [codes_of(s)[::-1] if s else None for s in TABLE.label]


def joined(sign):
    return CELLS.assign(label=["" if own is None else sign.join(own) or "none" for own in SETS])


def slots():
    filled = [[*(own or ["none"] * (own is not None)), "", "", "", ""] for own in SETS]
    return CELLS.assign(**{f"Code{n + 1}": [own[n] for own in filled] for n in range(4)})


def ticks(yes, no):
    return CELLS.assign(
        **{c: ["" if s is None else yes if c in s else no for s in SETS] for c in CODES}
    )


ALL_TICKS = {"label": ",".join(CODES)}
SHAPES = {
    "semicolons.csv": (joined("; "), {}),
    "commas.csv": (joined(", "), {}),
    "bars.xlsx": (joined("|"), {}),
    "doccano.csv": (joined("#"), {}),
    "pandas.csv": (
        CELLS.assign(label=["" if own is None else str([*map(str, own)]) for own in SETS]),
        {},
    ),
    "lists.parquet": (CELLS.assign(label=SETS), {}),
    "lists.jsonl": (CELLS.assign(label=SETS), {}),
    "slots.csv": (slots(), {}),
    "named slots.csv": (slots(), {"label": ["Code1", "Code2", "Code3", "Code4"]}),
    "ticks.csv": (ticks(1, 0), ALL_TICKS),
    "words.csv": (ticks("Yes", "No"), ALL_TICKS),
}


def saved(table, path):
    if path.suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        table.to_parquet(path) if path.suffix == ".parquet" else write_table(table, path)
    return path


@pytest.mark.parametrize("name", SHAPES)
def test_each_shape_gives_the_same_sets_and_comes_back(name, tmp_path):
    table, options = SHAPES[name]
    dataset = load_data(file := saved(table, tmp_path / name), **options)
    assert dataset.domains[0].labels.tolist() == TABLE.label.tolist()
    assert dataset.schema.feature_names == ["x0", "x1", "x2", "x3"]
    (study := Study().load(dataset)).train()
    finished = study.finished()
    again = tmp_path / f"again{'.parquet' if file.suffix == '.jsonl' else file.suffix}"
    write_table(finished[[*table]], again)
    read = load_data({"a": again, "b": CELLS[:3]}, **options).domains[0].labels
    assert read.tolist() == finished.final_label.tolist()
    if name == "words.csv":
        assert {*finished.billing} == {"Yes", "No"}
    study.add(saved(table.assign(x0=table.x0 + 0.01), file), name="later", train=False)
    assert study.dataset.domain("later").labels.tolist() == TABLE.label.tolist()


def test_signs_may_differ_within_a_file_and_in_a_draft():
    mixed = joined(";").where(CELLS.index.to_series() % 2 == 0, joined(", "), axis=0)
    assert load_data(mixed).domains[0].labels.tolist() == TABLE.label.tolist()
    drafted = load_data(joined(";").assign(llm=joined(", ").label), draft=["llm"])
    assert drafted.tallied == tuple(CODES)
    task = Study().load(drafted).task
    said = task.drafts.of("llm", len(task.features)).labels[: len(task.labels)]
    assert said.tolist() == [task.classes[own] for own in task.labels]


def test_a_row_without_a_tick_has_no_code_only_where_the_rows_to_label_are_others():
    table, is_coded = ticks("x", ""), (TABLE.label != "").to_numpy()
    wanted = TABLE.label[is_coded].tolist()
    two_files = load_data({"old": table[is_coded], "new": CELLS[~is_coded]}, **ALL_TICKS)
    assert NO_CODE in wanted and two_files.domain("old").labels.tolist() == wanted
    top_down = load_data(table.iloc[np.argsort(~is_coded, kind="stable")], **ALL_TICKS)
    assert NO_CODE in top_down.classes and (top_down.domains[0].labels[len(wanted) :] == "").all()
    assert NO_CODE not in load_data(table.sample(frac=1, random_state=0), **ALL_TICKS).classes


def test_inspect_counts_each_code_and_a_list_under_another_name_is_offered(shiftlab, tmp_path):
    out = shiftlab("inspect", saved(TABLE, tmp_path / "a.csv"))[1]
    count = sum("billing" in own for own in TABLE.label)
    assert ["billing", str(count)] in [line.split() for line in out.splitlines()]
    old = saved(CELLS.assign(tags=SETS).dropna(), tmp_path / "old.jsonl")
    with pytest.raises(AmbiguityError, match="'tags'"):
        load_data([old, saved(CELLS[:9], tmp_path / "new.jsonl")])


def test_the_exports_of_labelling_tools(tmp_path):
    records = CELLS.to_dict("records")
    exports = {
        "doccano": [row | {"label": own or []} for row, own in zip(records, SETS, strict=True)],
        "studio": [
            {
                "id": n,
                "data": row,
                "annotations": [{"result": [{"from_name": "topic", "value": {"choices": own}}]}]
                if own
                else [],
            }
            for n, (row, own) in enumerate(zip(records, SETS, strict=True))
        ],
        "argilla": [
            {
                "id": row.pop("id"),
                "fields": row,
                "suggestions": {},
                "responses": {"topic": [{"value": own, "user_id": "a", "status": "submitted"}]}
                if own
                else {},
            }
            for row, own in zip(map(dict, records), SETS, strict=True)
        ],
    }
    for name, rows in exports.items():
        (file := tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        dataset = load_data(file)
        assert dataset.tallied == tuple(CODES), name
        assert dataset.domains[0].labels.tolist() == TABLE.label.replace(NO_CODE, "").tolist()


@pytest.mark.parametrize(
    "classes",
    [
        ["Food, drink", "Science/Tech", "Arts & crafts", "Sport"],
        ["billing/fees", "billing/refund", "delivery/late", "delivery/lost"],
        ["Sales", "Support", "Sales/Fees", "Support/Fees", "Sales/Post", "Support/Post"],
        ["male/young", "male/old", "female/young", "female/old"],
        ["mild", "mild/moderate", "moderate", "severe"],
        ["C", "C#", "C++", "A+"],
        ["Smith, John", "Smith, Ann", "Jones, John", "Jones, Ann"],
    ],
)
def test_a_sign_inside_a_name_leaves_it_one_class(classes):
    dataset = load_data(CELLS.assign(label=np.resize([*classes, ""], len(CELLS))))
    assert dataset.schema.codes is None and {*dataset.classes} == {*classes}


def test_what_is_unclear_is_asked_or_can_be_said():
    with pytest.raises(AmbiguityError) as asked:
        load_data(ticks(1, 0))
    option, value = asked.value.answers["All of them, as codes"]
    assert load_data(ticks(1, 0), **{option: value}).tallied == tuple(CODES)
    assert "login#billing" in load_data(joined("#"), codes="none").classes
    assert load_data(joined("~"), codes="~").tallied == tuple(CODES)
    with pytest.raises(InputError, match="row 3, column 'login': 'maybe' is no tick"):
        load_data(
            ticks("1", "0").pipe(lambda t: t.assign(login=t.login.mask(t.index == 2, "maybe"))),
            **ALL_TICKS,
        )


def test_rules_rename_each_code():
    study = Study().load(load_data(TABLE, map_labels="login=account"))
    study.add_labels({"r200": "delivery, login"}).revise(map_labels="delivery=billing")
    assert study.task.tallied == ("account", "billing", "praise")
    assert study.added_labels == {"r200": "account;billing"}
