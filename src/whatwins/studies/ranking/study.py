"""Who is strongest as of a date, who led before, and how well that foretells the next result."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError, UsageError
from whatwins.games.conditions import CAN_BE_RATED
from whatwins.games.meetings import Meetings, read_meetings, untimed_warning
from whatwins.games.selection import Selection
from whatwins.result import Found, FunnelStep, Result
from whatwins.stats.dominance import grouped_by
from whatwins.stats.standing import Standing
from whatwins.stats.strengths import foretold, strengths_from
from whatwins.stats.tracking import DAYS_A_YEAR
from whatwins.studies.ranking import leaders, tables, versus, words
from whatwins.studies.ranking.field import Field
from whatwins.studies.ranking.settings import RankingSettings
from whatwins.studies.shared.forecasts import forecast_table

_FEWEST_TIED = 50
_FEWEST_WHO_LOST_FIRST = 3


def study(selection: Selection, settings: RankingSettings) -> Result:
    field = load_field(selection, settings)
    asked = versus.asked_for(field, settings.versus)
    return with_parts(standing_of(field), before=asked, after=_predictions(field))


def load_field(selection: Selection, settings: RankingSettings) -> Field:
    player = selection.filters.player
    selection = _rated_contests(selection, settings)
    meetings = read_meetings(selection).unsorted()
    steady = settings.steady or meetings.has_no_order
    strengths = strengths_from(meetings.schedule, meetings.score, steady=steady)
    last = meetings.rows["started_at"].max()
    as_of = pd.Timestamp(settings.as_of or last)
    years_later = (as_of - last) / pd.Timedelta(days=DAYS_A_YEAR) if settings.as_of else 0
    standing = Standing(strengths, years_later, is_in_order=not meetings.has_no_order)
    given = asdict(settings) | {"steady": steady, "shuffled": meetings.has_no_order}
    return Field(selection, meetings, standing, as_of, selection.settings | given).picking(player)


def _rated_contests(selection: Selection, settings: RankingSettings) -> Selection:
    """One contestant's results alone would rank nobody, so --player drops none."""
    filters = selection.filters
    changes: dict[str, object] = {}
    if filters.colour or filters.limits_opponents:
        raise UsageError(
            "A ranking is of everyone, so it takes no filter on one player's colour or opponents."
        )
    if filters.player:
        changes |= {"player": None, "variant": selection.variant}
    if settings.as_of:
        if not any(part.earliest for part in selection.parts):
            raise NoAnswerError("--as-of needs dates, and these results have none.")
        if filters.since and filters.since > settings.as_of:
            raise UsageError("--since is later than --as-of.")
        changes["until"] = min(settings.as_of, filters.until or settings.as_of)
    return selection.refiltered(**changes) if changes else selection


def standing_of(field: Field) -> Result:
    """The ranking and its history, which `summary` gives too."""
    selection, meetings = field.selection, field.meetings
    everyone = tables.everyone(field)
    ranking = everyone[everyone["present"]]
    spells = leaders.spells(field, first=ranking.index[0])
    head_to_head = tables.head_to_head(field, ranking)
    answers = [
        *words.on_picked(field, everyone),
        words.on_first(field, everyone),
        *words.on_pairs(field, head_to_head),
        *words.on_groups(field, ranking),
        *words.on_earlier_groups(field, everyone),
        *words.on_leaders(field, spells),
    ]
    funnel = list(selection.funnel)
    if len(meetings.score) < selection.games:
        step = "with a time" if selection.is_contests else CAN_BE_RATED.step
        funnel.append(FunnelStep(step, len(meetings.score)))
    return Result(
        "ranking",
        "Who is strongest",
        len(meetings.score),
        field.settings,
        funnel,
        [words.overview(field), *(answer.detail for answer in answers), words.on_scale(field)],
        [*selection.warnings, *untimed_warning(meetings, field.contest), *words.warnings(field)],
        {
            "ranking": ranking.reset_index(drop=True),
            "head_to_head": head_to_head,
            "leaders": spells,
            "absent": everyone[~everyone["present"]]
            .drop(columns=tables.OF_THE_PRESENT)
            .reset_index(drop=True),
            "ratings": tables.ratings(field),
            "rating_method": tables.rating_method(field),
        },
        answers=answers,
        note=words.on_scale(field),
    )


def with_parts(result: Result, before: Found, after: Found) -> Result:
    return replace(
        result,
        findings=before.findings + result.findings + after.findings,
        warnings=before.warnings + result.warnings + after.warnings,
        tables={"ranking": result.tables["ranking"]} | before.tables | result.tables | after.tables,
        answers=before.answers + result.answers + after.answers,
    )


def _predictions(field: Field) -> Found:
    meetings = field.meetings
    chance = foretold(field.standing.strengths.schedule, meetings.score, steady=field.settings["steady"])
    has_favourite = (meetings.score != 0.5) & (chance != 0.5)
    found = {"predictions": tables.predictions(field, chance)}
    if has_favourite.any():
        found["forecasts"] = forecast_table(chance[has_favourite], meetings.score[has_favourite])
    warning = _doubt_about_order(meetings)
    answer = words.on_predictions(field, chance[has_favourite], meetings.score[has_favourite], warning)
    return Found(found, [answer.detail], [warning] if warning else [], [answer])


def _doubt_about_order(meetings: Meetings) -> str:
    """Rows of one time keep their order, which may come from their results and so give those away."""
    if meetings.has_no_order or meetings.is_chess:
        return ""
    previous, moments = meetings.schedule.previous, meetings.moments
    if moments is None:
        moments = np.zeros(len(meetings.score), int)
    again = meetings.schedule.appears_again(moments)
    if again.sum() < _FEWEST_TIED:
        return ""
    # In a knock-out that is listed backwards, whoever appears again wins then, and many have just lost.
    scores, at = np.column_stack([meetings.score, 1 - meetings.score]), moments[np.nonzero(again)[0]]
    returns, wins = np.bincount(at), np.bincount(at, scores[again])
    wins_before = np.bincount(at, scores.ravel()[previous[again]])
    is_backwards = (wins == returns) & (wins - wins_before >= _FEWEST_WHO_LOST_FIRST)
    if returns[is_backwards].sum() > returns.sum() / 10:
        return words.FINALS_FIRST
    role = grouped_by(meetings.sides, meetings.score)
    return words.GROUPED.format(role) if role else ""
