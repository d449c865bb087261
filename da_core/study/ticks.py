"""Editing the current ensemble, one click at a time."""

from dataclasses import replace
from typing import Any

from da_core.ensemble.combine import Blend, combine
from da_core.study.results import Results


def ticked(results: Results) -> Blend:
    """The current ensemble, with any suggestion replaced by the members that it chose."""
    blend = results.blend()
    ensemble = combine(blend, results.members())
    chosen = [] if ensemble is None else [member.key for member in ensemble.members]
    return replace(blend, members=chosen, suggest=False)


def change_blend(results: Results, **changes: Any) -> None:
    with results.editing() as state:
        state.blend = replace(results.blend(), **changes)


def set_ticked(results: Results, key: str, is_ticked: bool) -> None:
    """Change this one tick, so that those made in another tab stay."""
    with results.editing() as state:
        blend = ticked(results)
        keys = {*blend.members, key} if is_ticked else set(blend.members) - {key}
        state.blend = replace(blend, members=[k for k in results.members() if k in keys])
