"""JSON with an object a row: one on each line, or all in one list."""

import json
import re
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from da_core.readers import limits
from da_core.readers.decoding import text_of
from da_core.readers.frames import table_from_frame
from da_core.readers.options import ReadOptions
from da_core.readers.table import InputFile, Table
from da_core.support.errors import InputError


def _pictures_by_name(export: dict[str, Any]) -> pd.DataFrame:
    """FiftyOne's labels.json: each picture's name, with its class or the place of that."""
    classes = dict(enumerate(export["classes"] or ()))
    labels = [classes.get(label, label) for label in export["labels"].values()]
    return pd.DataFrame({"id": list(export["labels"]), "label": labels}, dtype=object)


def _annotated_pictures(export: dict[str, Any]) -> pd.DataFrame:
    """COCO's form, which camera traps use too. A picture without an annotation has no label."""
    names = {category["id"]: category["name"] for category in export["categories"]}
    found = defaultdict(set)
    for annotation in export.get("annotations", ()):
        found[annotation["image_id"]].add(names[annotation["category_id"]])
    frame = pd.DataFrame(export["images"], dtype=object)
    return frame.drop(columns="id").assign(label=[";".join(sorted(found[n])) for n in frame.id])


def _batch_answer(row: dict[str, Any]) -> str:
    """What the model wrote, in a batch from OpenAI or Anthropic. A failed request has nothing."""
    match row:
        case {"response": {"body": {"choices": [{"message": {"content": str(text)}}, *_]}}}:
            return text
        case {"response": {"body": {"choices": [{"text": str(text)}, *_]}}}:
            return text
        case {"response": {"body": {"output": [*_, {"content": [*_, {"text": str(text)}]}]}}}:
            return text
        case {"result": {"message": {"content": [*_, {"text": str(text)}]}}}:
            return text
    return ""


def _parsed(text: str) -> Any:
    """Half an emoji, as is left where a text was cut to length, becomes U+FFFD."""
    found = json.loads(text)
    if not re.search(r"\\u[dD][89a-fA-F]", text):
        return found
    content = json.dumps(found, ensure_ascii=False).encode("utf-16", "surrogatepass")
    return json.loads(content.decode("utf-16", "replace"))


def read_json(file: InputFile, options: ReadOptions) -> list[Table]:
    text, rows, lines = text_of(file, options.encoding), list[dict[str, Any]](), []
    is_one_list = text.lstrip().startswith("[")
    if re.match(r"\s*\{\s*\n", text):  # one object, spread over many lines
        text, is_one_list = f"[{text}]", True
    fix = "Correct that line, or save the table with to_json(orient='records', lines=True)."
    for number, line in enumerate([text] if is_one_list else text.split("\n"), 1):
        try:
            found = _parsed(line) if is_one_list else [_parsed(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise InputError(
                f"{file.origin}, line {number + error.lineno - 1}: this is cut short, or no JSON "
                f"with an object a row. {fix}"
            ) from None
        if not all(isinstance(row, dict) for row in found):
            raise InputError(f"{file.origin}, line {number}: a row is no object. {fix}")
        rows += found
        lines += [number] * len(found)
    is_coco = len(rows) == 1 and {"images", "categories"} <= rows[0].keys()
    if is_coco:
        frame = _annotated_pictures(rows[0])
    elif rows and all("custom_id" in row and row.keys() & {"response", "result"} for row in rows):
        answers = [(row["custom_id"], _batch_answer(row)) for row in rows]
        frame = pd.DataFrame(answers, columns=["id", "prediction"], dtype=object)
    elif len(rows) == 1 and isinstance(rows[0].get("labels"), dict) and "classes" in rows[0]:
        frame = _pictures_by_name(rows[0])
    elif len(rows) == 1 and all(isinstance(cell, dict) for cell in rows[0].values()):
        frame = pd.DataFrame(rows[0], dtype=object).reset_index(drop=True)  # pandas' default form
    else:
        limits.check_shape(file.origin, len(rows), len({name for row in rows for name in row}))
        frame = pd.DataFrame(rows, dtype=object)
    # Whole numbers stay as they are, as they may be long ids.
    for name, cells in frame.items():
        if pd.api.types.infer_dtype(cells) in ("floating", "mixed-integer-float"):
            frame[name] = cells.astype(float)
    numbers = np.array(lines) if len(lines) == len(frame) and not is_one_list else None
    table = table_from_frame(file.origin, file.name.stem, frame.copy(), options, lines=numbers)
    if is_coco:  # what a camera recorded is no feature, though it can be the domain
        table.hints |= {n: "unusable" for n in table.names if n not in ("file_name", *options.keep)}
    return [table]
