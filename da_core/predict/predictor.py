"""All that labelling new rows needs, apart from any study; and that as one file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from da_core.checks.new_rows import NewRowCheck, UsualValues
from da_core.dataset.domain import Domain
from da_core.dataset.drafts import Drafts, drafts_in
from da_core.dataset.emptiness import empty_findings, empty_rows
from da_core.dataset.new_rows import stream_new_rows
from da_core.encoders.catalog import Part, Space
from da_core.encoders.fitted import FittedPart, in_spaces
from da_core.encoders.hub import Permit
from da_core.encoders.spaces import Spaces
from da_core.ensemble.combine import Combiner, Ensemble
from da_core.ensemble.voting import Vote
from da_core.evaluation.measures import decide
from da_core.evaluation.metrics import wilson_interval
from da_core.explain.drift import DriftCheck, Reference
from da_core.methods.base import Method, Plain
from da_core.methods.catalog import DRAFTS, OWN, make_method
from da_core.methods.codes import CodeByCode
from da_core.methods.member import Member, no_model_message, over_classes
from da_core.methods.request import Request
from da_core.predict.model_file import read_model, write_model
from da_core.predict.stand_in import LEAST_GROUP, StandIn, rows_kept
from da_core.readers.table import as_text
from da_core.schema.schema import Schema
from da_core.support.errors import InputError, NotApplicableError
from da_core.support.findings import Finding, warning
from da_core.support.storage import explaining_read, path_keys
from da_core.support.text import counted, listed, percent_range
from da_core.tables.draft_columns import Draft, cells_under
from da_core.writers.streaming import write_parts
from da_core.writers.tables import prediction_table, with_blank_rows, with_keys

# What a fit recorded for the user, which predicting does not read.
_NOT_NEEDED = ("history_", "notes_", "out_of_fold_")
# Members x rows x classes that are scored at a time.
_MOST_SCORES = 2**22


@dataclass(frozen=True, eq=False)
class _Content:
    """The new rows' texts and pictures. pandas copies and compares `attrs` at every step."""

    cells: dict[str, np.ndarray]

    def __deepcopy__(self, _: object) -> "_Content":
        return self


def voters_of(model: Member | Ensemble) -> list[Member]:
    return model.members if isinstance(model, Ensemble) else [model]


def without_staleness(findings: Iterable[Finding]) -> list[Finding]:
    """For a model that cannot be retrained, or whose audit means that it should not be."""
    return [finding for finding in findings if finding.kind != "out-of-date"]


def _drafts_of(voters: Sequence[tuple[Request, Method]]) -> list[str]:
    models = (method.model_ for request, method in voters if request.family == DRAFTS)
    return list(dict.fromkeys(name for model in models for name in model["drafts"]))


def _restored(request: Request, state: Plain) -> Method:
    is_stand_in = state.get("is_stand_in_")
    return (StandIn() if is_stand_in else make_method(request.method, **request.settings)).restore(
        state
    )


@dataclass(frozen=True, eq=False, repr=False)
class Predictor:
    """A trained member or ensemble on its own. `Predictor.open` reads an exported one."""

    name: str
    schema: Schema
    classes: Sequence[str]
    voters: Sequence[tuple[Request, Method]]
    combiner: Combiner | None
    class_weights: np.ndarray | None
    parts: Mapping[Part, FittedPart]
    usual: UsualValues
    findings: Sequence[Finding]
    # For the drift warning. Older model files have none.
    reference: Reference | None = None
    # Whether a row without its text or picture has nothing to go on.
    rests_on_content: bool = False
    # With stand-ins: the held-out rows on which it agrees with the exact model, and all of them.
    agreement: Sequence[int] | None = None

    @classmethod
    def of(cls, model: Member | Ensemble, spaces: Spaces) -> "Predictor":
        members, dataset = voters_of(model), spaces.dataset
        if lacking := [member for member in members if not member.has_model]:
            raise NotApplicableError(no_model_message(lacking))
        for member in members:
            now = spaces.revisions(member.space)
            if any(now.get(name, own) != own for name, own in member.trained.revisions.items()):
                raise NotApplicableError(
                    f"'{member.name}' learned from other vectors than the study now has. Delete "
                    "that member, and train it again."
                )
        joined = {part for member in members if len(member.space) > 1 for part in member.space}
        parts = dict.fromkeys(part for member in members for part in member.space)
        target, reference = dataset.domain(model.task.target), None
        if len(model.probabilities):
            votes = np.array([member.probabilities.argmax(axis=1) for member in members])
            accuracy = getattr(model, "expected_accuracy", model.estimated_accuracy)
            reference = Reference.of(target, votes, model.probabilities, accuracy)
        voters = [(member.request, member.estimator) for member in members]
        # New rows bring every draft in a column, also one that was added from a file.
        known = {own.column: own for own in dataset.schema.drafts}
        added = (
            Draft(name, f"{name} confidence") for name in _drafts_of(voters) if name not in known
        )
        return cls(
            name=model.name,
            schema=replace(dataset.schema, drafts=(*known.values(), *added)),
            classes=model.task.classes,
            voters=voters,
            combiner=model.combiner if isinstance(model, Ensemble) else None,
            class_weights=model.class_weights,
            parts={part: spaces.fitted(part, part in joined) for part in parts},
            usual=UsualValues.of(dataset, target),
            findings=model.findings,
            reference=reference,
            rests_on_content=dataset.rests_on_content,
        )

    def __repr__(self) -> str:
        return f"Predictor({self.name!r}, classes {listed(self.classes)})"

    @property
    def drafts(self) -> list[str]:
        """The columns of somebody else's labels that it takes as inputs."""
        return _drafts_of(self.voters)

    def voted(
        self, features: Mapping[Space, np.ndarray], drafts: Drafts
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each voter's class for each row, and the rows' class probabilities."""
        step, votes, parts = max(1, _MOST_SCORES // (len(self.voters) * len(self.classes))), [], []
        for start in range(0, len(next(iter(features.values()))), step):
            rows = slice(start, start + step)
            scores = np.array(
                [
                    over_classes(
                        method.predict_proba(features[request.space][rows], drafts.take(rows)),
                        method.classes_.tolist(),
                        self.classes,
                    )
                    for request, method in self.voters
                ]
            )
            votes.append(scores.argmax(axis=2))
            parts.append(scores[0] if self.combiner is None else self.combiner.apply(scores))
        return np.hstack(votes), np.concatenate(parts)

    def scores(self, features: Mapping[Space, np.ndarray], drafts: Drafts) -> np.ndarray:
        """Class probabilities for rows that are given in each voter's space."""
        return self.voted(features, drafts)[1]

    def joined(self, blocks: Mapping[Part, np.ndarray]) -> dict[Space, np.ndarray]:
        """Rows in each voter's space, from their features in each part."""
        spaces = list(dict.fromkeys(request.space for request, _ in self.voters))
        return in_spaces(blocks, spaces, self.parts)

    def _inputs(self, rows: Domain, permit: Permit) -> tuple[dict[Space, np.ndarray], Drafts]:
        blocks = {part: own.encode(part, rows, permit) for part, own in self.parts.items()}
        return self.joined(blocks), drafts_in(rows.cells, self.schema, self.classes)

    def probabilities(self, rows: Domain, permit: Permit) -> np.ndarray:
        return self.scores(*self._inputs(rows, permit))

    def _draft_gaps(self, rows: Domain) -> Counter[str]:
        """A column that is left out altogether is refused, as the result would be much worse."""
        for name in self.drafts:
            if cells_under(rows.cells.columns, name) is None:
                raise InputError(
                    f"{rows.cells.files[0][0]} lacks the column '{name}', the draft that this "
                    "model corrects. Add it. It may be blank, which makes the labels less accurate."
                )
        said = drafts_in(rows.cells, self.schema, self.classes).said
        return Counter({name: int((said[name].labels == "").sum()) for name in self.drafts})

    def decided(self, scores: np.ndarray) -> np.ndarray:
        """Each row's class, as its place in `classes`."""
        return decide(scores, self.class_weights)

    def _open_to(self, features: Mapping[Space, np.ndarray], drafts: Drafts) -> "Predictor":
        """With the sets of codes that only these rows call for, after its own classes.

        A rule or a prior that has a figure for each class knows no others.
        """
        by_class = [self.class_weights]
        if self.combiner is not None:
            by_class += [self.combiner.factors, self.combiner.vote.log_tables]
        if self.schema.codes is None or any(own is not None for own in by_class):
            return self
        sets = {*(label for name in self.drafts for label in drafts.said[name].labels if label)}
        for request, method in self.voters:
            if isinstance(method, CodeByCode):
                sets.update(method.own_sets(features[request.space], drafts))
        classes = [*self.classes, *sorted(sets - {*self.classes})]
        voters = [(request, method.among(classes)) for request, method in self.voters]
        return replace(self, classes=classes, voters=voters)

    def _watched(
        self, rows: Domain, labels: np.ndarray, permit: Permit, drift: DriftCheck
    ) -> tuple[np.ndarray, Sequence[str], np.ndarray]:
        """The rows that are not empty, the classes, and the probabilities that `drift` is told of.

        `labels` are classes, or ''.
        """
        kept = np.flatnonzero(~empty_rows(rows, self.schema, lambda: self.rests_on_content))
        if not len(kept):
            return kept, self.classes, np.zeros((0, len(self.classes)))
        opened = self._open_to(*(inputs := self._inputs(rows, permit)))
        votes, scores = opened.voted(*inputs)
        votes, scores, labels = votes[:, kept], scores[kept], labels[kept]
        is_right = np.array(opened.classes, object)[self.decided(scores)] == labels
        drift.add(rows.features[kept], votes, scores, is_right[labels != ""])
        return kept, opened.classes, scores

    def check(self, rows: Domain, permit: Permit) -> DriftCheck:
        """How the model seems to do on `rows`."""
        labels = np.where(rows.labelled, rows.labels, "")
        self._watched(rows, labels, permit, drift := DriftCheck(self.schema, self.reference))
        return drift

    def _parts(
        self,
        data: Any,
        probabilities: bool,
        permit: Permit,
        options: dict[str, Any],
        findings: list[Finding],
    ) -> Iterator[tuple[Domain, pd.DataFrame]]:
        """`findings` is filled in by the time that the last part has been taken."""
        values, drift = (
            NewRowCheck(self.schema, self.usual),
            DriftCheck(self.schema, self.reference),
        )
        key_names, empty, gaps = None, 0, Counter[str]()
        for rows in stream_new_rows(data, self.schema, findings, **options):
            gaps += self._draft_gaps(rows)
            codes, distinct = pd.factorize(rows.labels)
            labels = self.schema.read_labels(distinct, self.classes)[codes]
            if (shape := self.schema.codes) is None:
                labels[~pd.Series(labels).isin(self.classes)] = ""  # such as a placeholder
            kept, classes, scores = self._watched(rows, labels, permit, drift)
            table = prediction_table(
                rows.ids[kept], classes, scores, self.decided(scores), probabilities, shape
            )
            table = with_blank_rows(table, kept, np.arange(len(rows))).assign(id=rows.ids)
            empty += len(rows) - len(kept)
            values.add(rows.ids, rows.features)
            # Every part must have the columns of the first.
            key_names = list(rows.cells.keys) if key_names is None else key_names
            blank = np.full(len(rows), "", object)
            table = with_keys(
                table, {name: as_text(rows.cells.columns.get(name, blank)) for name in key_names}
            )
            # Ids such as row numbers come again in each file.
            yield rows, table.assign(file=rows.name) if rows.name else table
        findings += empty_findings(empty, "of the new data")
        findings += [
            warning("draft-gaps", f"The draft '{name}' gives no class to {counted(count, 'row')}.")
            for name, count in gaps.items()
        ]
        findings += [*values.findings(), *self.findings, *drift.findings()]

    def table(
        self, data: Any, probabilities: bool, permit: Permit, options: dict[str, Any]
    ) -> pd.DataFrame:
        findings, tables, contents = list[Finding](), [], []
        for rows, table in self._parts(data, probabilities, permit, options, findings):
            tables.append(table)
            contents.append(rows.content)
        table = pd.concat(tables, ignore_index=True)
        cells = {name: np.concatenate([own[name] for own in contents]) for name in contents[0]}
        table.attrs = {
            "findings": findings,
            "content": _Content(cells),
            "notes": list(map(str, findings)),
        }
        return table

    def write(
        self,
        data: Any,
        out: str | Path | IO[bytes],
        probabilities: bool,
        permit: Permit,
        options: dict[str, Any],
    ) -> list[Finding]:
        if {*path_keys([out])} & {*path_keys(data if isinstance(data, list | tuple) else [data])}:
            raise InputError(f"{out} is also an input, and would be lost. Choose another name.")
        findings: list[Finding] = []
        parts = self._parts(data, probabilities, permit, options, findings)
        guarded = write_parts((table for _, table in parts), out)
        return findings + guarded

    def predict(
        self, data: Any, *, probabilities: bool = True, download: bool = False, **options: Any
    ) -> pd.DataFrame:
        """As `Study.predict`."""
        return self.table(data, probabilities, Permit(download), options)

    def predict_to(
        self,
        data: Any,
        out: str | Path | IO[bytes],
        *,
        probabilities: bool = True,
        download: bool = False,
        **options: Any,
    ) -> list[Finding]:
        """As `Study.predict_to`."""
        return self.write(data, out, probabilities, Permit(download), options)

    @property
    def reductions(self) -> dict[Part, Plain]:
        """For each part whose features come from the likeness to some training rows."""
        found = {
            part: self.schema.reduction if part.kind == "columns" else fitted.ngrams
            for part, fitted in self.parts.items()
        }
        return {part: own for part, own in found.items() if own is not None}

    @property
    def holds_rows(self) -> bool:
        models = [method.model_ for _, method in self.voters]
        return self.agreement is None and bool(rows_kept(models) or self.reductions)

    @property
    def contents(self) -> str:
        """What of the training data a file of it holds, and which drafts it needs."""
        needs = f" It takes the draft in column {listed(self.drafts)} as an input."
        return self._held + needs * bool(self.drafts)

    @property
    def _held(self) -> str:
        if self.holds_rows:
            return (
                "The model file is the study's exact model. It holds training rows, whose values "
                "or words can be recovered. Share it only with people who may see the data."
            )
        models = [method.model_ for _, method in self.voters]
        held = ["the names of the columns, categories and classes", "each column's range and mean"]
        if any("trees" in model for model in models):
            held.append("trees, whose cuts lie between training values")
        if any("centres" in model for model in models):
            held.append(f"the means of groups of {LEAST_GROUP} or more rows")
        likeness = "It is the study's exact model."
        if self.agreement is not None:
            alike, rows = self.agreement
            likeness = (
                f"It agrees with the study's own model on {alike / rows:.1%} of "
                f"{counted(rows, 'held-out row')} (95% interval "
                f"{percent_range(wilson_interval(alike, rows))})."
            )
        return f"The model file holds no training row. It holds {'; '.join(held)}. {likeness}"

    def check_has_no_code(self) -> None:
        if any(request.family == OWN for request, _ in self.voters):
            raise NotApplicableError(
                "A model file holds no code, so it cannot hold your own estimator. Choose a model "
                "without it, or pickle the ensemble yourself."
            )

    def save(self, file: str | Path | IO[bytes]) -> None:
        self.check_has_no_code()

        def state(method: Method) -> Plain:
            return {k: v for k, v in method.fitted_state().items() if k not in _NOT_NEEDED}

        model = {
            "name": self.name,
            "schema": self.schema.stored(),
            "classes": self.classes,
            "voters": [[asdict(request), state(method)] for request, method in self.voters],
            "combiner": self.combiner and asdict(self.combiner),
            "class_weights": self.class_weights,
            "parts": [[part, vars(fitted)] for part, fitted in self.parts.items()],
            "usual": vars(self.usual),
            "reference": self.reference and vars(self.reference),
            "agreement": self.agreement,
            "rests_on_content": self.rests_on_content,
            "warnings": [[own.kind, own.text] for own in without_staleness(self.findings)],
        }
        write_model(file, model)

    @classmethod
    def open(cls, file: str | Path) -> "Predictor":
        """Read what `Study.export_model` wrote. It holds plain arrays, so no code is run."""
        path = Path(file).expanduser()
        with explaining_read(path, "Export the model again."):
            model = read_model(path)
            requests = [(Request.read(request), state) for request, state in model["voters"]]
            combiner = model["combiner"] and Combiner(**model["combiner"])
            return cls(
                name=model["name"],
                schema=Schema.read(model["schema"]),
                classes=model["classes"],
                voters=[(request, _restored(request, state)) for request, state in requests],
                combiner=combiner and replace(combiner, vote=Vote(**model["combiner"]["vote"])),
                class_weights=model["class_weights"],
                parts={Part(*part): FittedPart(**fitted) for part, fitted in model["parts"]},
                usual=UsualValues(**model["usual"]),
                findings=without_staleness(warning(*pair) for pair in model["warnings"]),
                reference=model.get("reference") and Reference(**model["reference"]),
                agreement=model.get("agreement"),
                rests_on_content=model.get("rests_on_content", False),
            )
