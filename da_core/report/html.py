"""A report in one HTML file, which loads nothing from anywhere."""

from html import escape
from pathlib import Path

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from da_core.ensemble.combine import Ensemble
from da_core.ensemble.voting import RULES
from da_core.methods.member import no_model_message
from da_core.plots.curves import reliance_figure
from da_core.plots.matrices import confusion_figure
from da_core.plots.progress import progress_figure
from da_core.plots.scores import class_share_figure, coverage_figure, leaderboard_figure
from da_core.predict.predictor import voters_of
from da_core.report.answer import HOW, headline, name_of, other_figures
from da_core.report.codes import code_table
from da_core.report.data import domain_table
from da_core.report.drafts import UNMEASURED, describe_drafts, draft_table
from da_core.report.gallery import gallery_html
from da_core.report.groups import group_table
from da_core.report.maps import plain_map
from da_core.report.snippet import python_snippet
from da_core.report.tables import (
    DIVERGENCE_HELP,
    describe_adjustments,
    describe_reliance,
    describe_threshold,
    leaderboard,
    outcomes_of,
    readable_leaderboard,
    share_table,
    with_commonest,
)
from da_core.report.targets import target_chart, target_table
from da_core.review.claims import RecallGuarantee
from da_core.review.people import describe_agreement
from da_core.review.shares import ASSUMPTION, describe_shares
from da_core.study.models import Model
from da_core.study.standings import next_step
from da_core.study.study import Study
from da_core.study.summary import Summary
from da_core.support.findings import in_brief
from da_core.support.text import counted, percent
from da_core.support.wording import worded
from da_core.writers.tables import side_by_side

_DOUBTFUL_ROWS, _EXPLAINED_ROWS, _SHOWN_COLUMNS = 12, 3, 6
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #20242c; max-width: 960px; margin: 2em auto; }
h2 { margin-top: 1.8em; } table { border-collapse: collapse; }
td, th { padding: .25em .9em; border-bottom: 1px solid #dde; text-align: left; }
.warning { background: #fff6dd; border-left: 4px solid #e69f00; padding: .5em 1em; }
pre { background: #f4f6f9; padding: 1em; overflow-x: auto; }
"""


def _table(table: pd.DataFrame) -> str:
    return str(table.to_html(index=False, border=0, escape=True))


def _chart(chart: go.Figure) -> str:
    chart.update_layout(template="plotly_white")
    return str(
        chart.to_html(full_html=False, include_plotlyjs=False, config={"displayModeBar": False})
    )


def _list(items: list[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>" if items else ""


def _folded(title: str, parts: list[str]) -> str:
    return f"<details><summary>{title}</summary>{''.join(parts)}</details>" if parts else ""


def _width(study: Study) -> int:
    """Enough of the user's columns to hold those that are shown."""
    return _SHOWN_COLUMNS + len(study.dataset.private_columns)


def _shown(study: Study, table: pd.DataFrame, about: int) -> pd.DataFrame:
    """Its first columns are `about` the rows. Of the others, the keys and a few that are in use."""
    dataset, own = study.dataset, table.iloc[:, about:]
    names = [name for name in own if name.strip() not in dataset.private_columns]
    most = 0 if study.target.rows.picture_shape else _SHOWN_COLUMNS
    kept = dict.fromkeys([*names[:most], *(name for name in names if name in dataset.open_keys)])
    return side_by_side(table.iloc[:, :about], own[list(kept)])


def _without_paths(text: str, study: Study) -> str:
    """Each of the study's files and folders by its name alone."""
    dataset, read_with = study.dataset, study.dataset.read_with or {}
    paths = [str(study.path), *read_with.get("data", ()), read_with.get("truth", "")]
    paths += [name for domain in dataset.domains for name, _ in domain.cells.files]
    paths += [
        part.encoder
        for member in study.members
        for part in member.space
        if Path(part.encoder).is_absolute()
    ]
    for path in sorted({own for own in paths if len(Path(own).parts) > 1}, key=len, reverse=True):
        for spelling in (path, repr(path)[1:-1]):
            text = text.replace(escape(spelling), escape(Path(path).name))
    return text


def _doubtful_rows(study: Study, model: Model) -> list[str]:
    doubtful = study.target.least_confident(_DOUBTFUL_ROWS, model)
    rows = doubtful.index.to_numpy()
    pictures = study.target.rows.pictures(rows)
    gallery = "" if pictures is None else gallery_html(pictures, doubtful.prediction.tolist(), 72)
    about = doubtful.iloc[:, :3].round(2).reset_index(drop=True)
    table = study.target.rows.with_columns(about, rows, _width(study))
    return [gallery, _table(_shown(study, table, 3))]


def _why(study: Study, model: Model) -> list[str]:
    if lacking := [member for member in voters_of(model) if not member.has_model]:
        return [f"<p>{escape(worded(no_model_message(lacking)))}</p>"]
    table = study.reliance(model)
    parts = [f"<p>{escape(describe_reliance(table))}</p>", _chart(reliance_figure(table))]
    for place in np.argsort(model.probabilities.max(axis=1))[:_EXPLAINED_ROWS]:
        row = place + len(study.task.labels)
        rows = np.array([row, *study.target.rows.nearest_labelled(row, 3)])
        about = (
            f"Id {study.task.ids[row]}, predicted as {study.task.classes[model.predicted[place]]}"
        )
        parts.append(f"<p>{escape(about)}, and the labelled rows most like it:</p>")
        if (pictures := study.target.rows.pictures(rows)) is not None:
            parts.append(gallery_html(pictures, [""] * len(rows), 72))
        parts.append(_table(_shown(study, study.target.rows.table(rows, _width(study)), 3)))
    return parts


def _guarantee(study: Study, model: Model) -> list[str]:
    guarantee, review = study.guarantee(model), study.target.reviewing
    texts = [guarantee.claim, guarantee.details, review.comparison()]
    recalls = [own for own in review.proved if isinstance(own, RecallGuarantee)]
    if guarantee.is_void:
        others = [own.claim for own in review.proved if own not in recalls]
        texts = ["This model's predictions are unproved.", *others]
    texts += [f"{own.claim} {own.details}" for own in recalls]
    texts.append(describe_agreement(review.agreement))
    history = review.history
    charts = [_chart(progress_figure(history, review.aim.options()["goal"]))] if history else []
    return [*(f"<p>{escape(text)}</p>" for text in texts if text), *charts]


def _shares(summary: Summary) -> list[str]:
    if (shares := summary.shares) is None:
        return [f"<p>{escape(describe_shares(None, summary.name))}</p>"]
    table = share_table(shares).set_index("class").map(percent).reset_index()
    table.columns = ["Class", "Share", "At least", "At most"]
    return [f"<p>Corrected by the random labels. {ASSUMPTION}</p>", _table(table)]


def _drafts(summary: Summary) -> list[str]:
    lines = describe_drafts(summary.drafts) or [UNMEASURED]
    return [_list(lines), _table(draft_table(summary.drafts))]


def _targets(study: Study) -> list[str]:
    standings = study.standings()
    return [
        f"<p><b>{escape(next_step(standings).text)}</b></p>",
        _chart(target_chart(standings)),
        _table(target_table(standings)),
    ]


def html_report(study: Study, model: Model) -> str:
    summary = study.summary()
    task, outcomes = study.task, outcomes_of(model)
    models = with_commonest(
        [model, *study.members] if isinstance(model, Ensemble) else study.members
    )
    voters, shares = (
        (model.members, model.shares) if isinstance(model, Ensemble) else ([model], None)
    )
    how = RULES[model.rule][1] if isinstance(model, Ensemble) else ""
    explanation, snippet = study.target.explanation(model), python_snippet(study, model)
    findings = in_brief(study.target.findings(model))
    warnings = [f'<p class="warning">{escape(f.message)}</p>' for f in findings if f.is_warning]
    used = {name: own for m in voters for name, own in m.encoders.items()}
    notes = [f"The encoder is {name}, revision {own}." for name, own in used.items()]
    notes += [f.message for f in findings if not f.is_warning] + [
        n for m in voters for n in m.notes
    ]
    sections = {
        "Result": [
            f"<p><b>{escape(headline(summary, model))}</b></p>",
            f"<p>{counted(len(model.predicted), 'row')} of {escape(task.target)} were labelled. "
            f"{escape(describe_threshold(model))}</p>",
            *warnings[:3],
            _folded(counted(len(warnings[3:]), "more warning"), warnings[3:]),
            _folded(
                HOW,
                [
                    _list(other_figures(model)),
                    _table(readable_leaderboard([model])),
                    f"<p><small>Divergence: {DIVERGENCE_HELP}</small></p>",
                    f"<p>{how}</p>{_list([member.name for member in voters])}" if how else "",
                    f"<p>{escape(describe_adjustments(model))}</p>",
                ],
            ),
            _chart(class_share_figure(task, model.predicted, shares)),
        ],
        "How the target differs": [
            _chart(plain_map(study.target, model=model)),
            _table(group_table(explanation.groups)) if explanation.groups else "",
        ],
        **({"The drafts": _drafts(summary)} if summary.drafts else {}),
        "The guarantee": _guarantee(study, model),
        **({"Is the model still good?": _targets(study)} if study.targets[1:] else {}),
        "Each class's share": _shares(summary),
        "The least confident rows": _doubtful_rows(study, model),
        "Why this answer": _why(study, model),
        "Data": [
            _table(domain_table(study.dataset)),
            _list(list(dict.fromkeys(notes))),
        ],
        "All members": [
            *([_chart(leaderboard_figure(leaderboard(models), False))] if outcomes else []),
            _table(readable_leaderboard(models)),
        ],
        **{
            f"{'Each code' if task.has_codes else 'Confusion'}: {name.lower()}": [
                _table(code_table(task, {name: outcome}))
                if task.has_codes
                else _chart(confusion_figure(outcome.confusion, task.classes))
            ]
            for name, outcome in outcomes.items()
        },
        **({"Confidence": [_chart(coverage_figure(outcomes))]} if outcomes else {}),
        "To reproduce it": [f"<pre>{escape(snippet)}</pre>"],
    }
    kind = "ensemble" if isinstance(model, Ensemble) else "member"
    title = escape(f"{study.name}: '{task.target}' by the {kind} {name_of(study, model)}")
    body = f"<p>{escape(' '.join(explanation.answer))}</p>"
    body += "".join(f"<h2>{name}</h2>{''.join(parts)}" for name, parts in sections.items())
    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title}</title>'
        f"<style>{_STYLE}</style><script>{get_plotlyjs()}</script></head>"
        f"<body><h1>{title}</h1>{_without_paths(body, study)}</body></html>"
    )
