"""The core's wording that the pages may use, so that every front end says a thing alike."""

# ruff: noqa: F401
from da_core.evaluation.scorecard import estimate_caveat, score_title, truth_title
from da_core.review.claims import floored_percent
from da_core.review.loop import SCORED_ROWS
from da_core.review.people import describe_agreement, guest_name
from da_core.review.shares import ASSUMPTION, describe_shares
from da_core.study.standings import next_step
from da_core.support.codes import NO_CODE
from da_core.support.errors import NoClassesError
from da_core.support.findings import describe_rest, in_brief
from da_core.support.text import MAX_NAME, checked_name, counted, listed, percent, time_left
from da_core.support.wording import CONTROLS, front_end
