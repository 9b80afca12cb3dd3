"""One player's own report: a first screen of what they can act on, then each topic."""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

from whatwins.engine.finding import NoEngine
from whatwins.engine.searching import Engine, open_engine
from whatwins.errors import NoAnswerError
from whatwins.games.histories import History
from whatwins.games.selection import Player, Selection
from whatwins.result import Answer, Found, FunnelStep, Result, Staged
from whatwins.studies.momentum import words
from whatwins.studies.momentum.chess.screening import is_provisional
from whatwins.studies.momentum.settings import LUCK
from whatwins.studies.momentum.study import verdict_on
from whatwins.studies.momentum.verdict import Claim
from whatwins.studies.player import (
    after_loss,
    clock,
    first_screen,
    leads,
    leaks,
    openings,
    progress,
    sessions,
    streaks,
    timing,
)
from whatwins.studies.player.compare import comparison
from whatwins.studies.player.compare.checkpoints import checkpoints_by_group
from whatwins.studies.player.compare.groups import form_groups
from whatwins.studies.player.comparing import record
from whatwins.studies.player.history import has_many_holes, load_history, require_owner, share_after_holes
from whatwins.studies.player.moves import phases, repeated_mistakes, turning_points
from whatwins.studies.player.played import load_played
from whatwins.studies.player.repertoire import Repertoire
from whatwins.studies.player.settings import PlayerSettings
from whatwins.text import end_text, ends_text, joined, signed_format

_AFTER_A_LOSS = "After a loss"
_UNFINISHED = "This page is unfinished: your mistakes and some other answers are still to come."
_MOST_GAMES_FOR_EARLY_TILT = 5000  # With more, its fits would hold up the early page.
_MOST_LEFT_OUT = "Most games are left out: draws, and those that could mislead, such as tournament games."
_HOLES = (
    "Games are missing: {share:.0%} of the ratings do not follow from the game before, so sessions and what "
    "follows a loss are unreliable. Export all of your games, and choose among them with whatwins' filters."
)


class _OnMomentum(NamedTuple):
    tilt: Found
    streaks: Found


def study(selection: Selection, settings: PlayerSettings | None = None) -> Result:
    return in_stages(selection, settings or PlayerSettings()).finish()


def in_stages(selection: Selection, settings: PlayerSettings, momentum: Result | None = None) -> Staged:
    """What goes through the moves comes last. `momentum` is that study's result, if it has been fitted."""
    player = require_owner(selection)
    all_games, history = load_history(selection, player, settings.session_gap)
    games = _selected(all_games, history)
    if games.empty:
        raise NoAnswerError(f"None of the selected games is {player.name}'s.")
    groups = form_groups(selection, all_games, history, settings.subsets) if settings.subsets else []
    found = analyse(all_games, history, selection.variant, settings.timezone)
    if selection.computed_ratings and selection.computed_ratings.owner:
        found = progress.withheld(found)
    overview = _overview(player, games, found.tables["pools"])
    holes = _HOLES.format(share=share_after_holes(all_games)) if has_many_holes(all_games) else ""
    funnel = selection.funnel
    if len(games) < selection.games:
        funnel = [*funnel, FunnelStep(f"played by {player.name}", len(games))]

    @cache
    def on_momentum() -> _OnMomentum:
        verdict: Found | Result
        if momentum is not None and momentum.tables["verdict"]["player"].iloc[0] == player.name:
            verdict = momentum
        else:
            verdict = verdict_on(selection, player, settings.session_gap, settings.effect_size)
        row = verdict.tables["verdict"].head(1)
        runs = streaks.analyse(history, Claim(row["claim"].iloc[0]), selection.seed)
        tilt = Found({"verdict": row}, answers=[_tilt_answer(verdict, len(games), settings.effect_size)])
        return _OnMomentum(tilt, _by_topic({_AFTER_A_LOSS: [runs]}))

    def result_with(
        carry_over: _OnMomentum, in_moves: Found, compared: Found, engine: Engine | NoEngine | None, note: str
    ) -> Result:
        (tilt, runs), others = carry_over, list(found.answers)
        place = [answer.topic for answer in others].index(_AFTER_A_LOSS) + 1
        others[place:place] = runs.answers
        if holes:
            others = [_weakened(answer, holes) for answer in others]
        answers = first_screen.arranged(compared.answers, in_moves.answers, tilt.answers, others)
        tables = found.tables | in_moves.tables | runs.tables | compared.tables | tilt.tables
        return Result(
            "player",
            player.name,
            len(games),
            selection.settings | _repeated(settings, engine),
            funnel,
            [*map(_as_finding, answers), note],
            [*selection.warnings, holes] if holes else selection.warnings,
            tables | {"overview": overview},
            answers=answers,
            note=note,
        )

    def finish() -> Result:
        played, compared = load_played(selection, player, games), Found()
        nodes = settings.nodes_in(selection.variant)
        with open_engine(settings.engine, selection.variant, selection.workers.jobs) as engine:
            in_moves = _by_topic(
                {
                    "My mistakes": [repeated_mistakes.analyse(played, engine, nodes)],
                    "My games": [turning_points.analyse(played, engine, nodes)],
                    "My points": [phases.analyse(played, engine, nodes)],
                }
            )
            if groups:
                checkpoints = checkpoints_by_group(played, history.selected, groups, engine, nodes)
                compared = comparison.analyse(all_games, history, groups, checkpoints, selection.seed)
        return result_with(on_momentum(), in_moves, compared, engine, _engine_note(engine, in_moves))

    early = on_momentum() if len(games) <= _MOST_GAMES_FOR_EARLY_TILT else _OnMomentum(Found(), Found())
    return Staged(result_with(early, Found(), Found(), None, _UNFINISHED), finish)


def analyse(all_games: pd.DataFrame, history: History, variant: str, timezone: str) -> Found:
    """The topics that need no engine and no verdict, in the page's order. The games are `load_history`'s."""
    games = _selected(all_games, history)
    repertoire = Repertoire(games, variant)
    stops_on_form = sessions.stopping_follows_form(games)
    situations = [*clock.game_sets(games), *timing.game_sets(games, timezone, stops_on_form=stops_on_form)]
    # All kinds are searched together, so that one bound holds for all false discoveries.
    search = leaks.ForwardSelection(games, [*repertoire.families, *repertoire.variations, *situations])
    ordered = progress.in_order(games)
    standing, extremes = progress.standing(ordered), leaks.analyse(search)
    topics = {
        "My openings": [openings.analyse(games, repertoire, search)],
        "My clock": [clock.analyse(games, search)],
        "Leads": [leads.analyse(games)],
        _AFTER_A_LOSS: [after_loss.analyse(all_games, history)],
        "At my best": [timing.analyse(games, search, timezone)],
        "Progress": [standing, progress.analyse(ordered, stops_on_form=stops_on_form)],
    }
    found = _by_topic(topics)
    tables, (costs, earns) = extremes.tables | standing.tables | found.tables, extremes.answers
    # A strength is good to know, and nothing to mend.
    answers = [openings.heeding_costly_moves(costs, tables), replace(earns, weight=0.55), *found.answers]
    return Found({name: table.reset_index(drop=True) for name, table in tables.items()}, answers=answers)


def _selected(all_games: pd.DataFrame, history: History) -> pd.DataFrame:
    return all_games.assign(provisional=is_provisional(history))[history.selected].reset_index(drop=True)


def _by_topic(topics: dict[str, list[Found]]) -> Found:
    parts = [(topic, part) for topic, parts in topics.items() for part in parts]
    return Found(
        {name: table for _, part in parts for name, table in part.tables.items()},
        answers=[replace(answer, topic=topic) for topic, part in parts for answer in part.answers],
    )


def _weakened(answer: Answer, warning: str) -> Answer:
    """If it rests on the order of play, which a history with holes gets wrong."""
    if {"after_loss", "streaks", "timing"}.isdisjoint(answer.tables):
        return answer
    return replace(answer, warning=warning, weight=min(answer.weight, 0.2))


def _repeated(settings: PlayerSettings, engine: Engine | NoEngine | None) -> dict[str, Any]:
    """What the Result's settings say."""
    repeated: dict[str, Any] = {"timezone": settings.timezone, "session_gap": settings.session_gap}
    if settings.effect_size:
        repeated["effect_size"] = settings.effect_size
    if settings.subsets:
        repeated["compare"] = [subset.label for subset in settings.subsets]
    if isinstance(engine, Engine):
        repeated |= {"engine": engine.name, "nodes": settings.nodes_in(engine.program.variant)}
    return repeated


def _engine_note(engine: Engine | NoEngine, in_moves: Found) -> str:
    if isinstance(engine, Engine):
        return f"The engine is {engine.name}. Its chances count a draw as a half."
    if all(answer.is_empty for answer in in_moves.answers):
        return f"An engine would show where your points go, and which moves to mend. {engine.reason}"
    return f"An engine would look beyond the games' own evaluations, and name better moves. {engine.reason}"


def _tilt_answer(verdict: Found | Result, games: int, effect_size: float | None) -> Answer:
    """The momentum study's verdict, as the answer to a player who asks whether they tilt."""
    row = verdict.tables["verdict"].iloc[0]
    answer = replace(verdict.answers[0], question="Do I tilt?", headline=words.headlines(row).tilt)
    answer = replace(answer, weight=1, charts=(), tables=())
    answer = replace(answer, is_empty=row["claim"] in (Claim.TOO_FEW, Claim.WITHHELD))
    if pd.isna(row["estimate"]):
        return answer
    if row["model"] != LUCK and row["games"] < games / 2:
        answer = replace(answer, warning=joined(answer.warning, _MOST_LEFT_OUT))
    points, lower, upper = row[["points", "points_lower", "points_upper"]]
    detail = words.answer_detail(row.to_dict(), _win_against_loss(points, lower, upper))
    signed = signed_format(lower, upper)
    brief = f"{points:{signed}} percentage points after a win ({ends_text(lower, upper, signed)})"
    if effect_size:
        brief = joined(f"{brief}.", row["what_it_takes"])
    return replace(answer, detail=detail, brief=brief, charts=("tilt",))


def _win_against_loss(points: float, lower: float, upper: float) -> str:
    """The verdict's figure in words, the same way round as its chart and as `momentum`."""
    signed = signed_format(lower, upper)

    def size(value: float) -> str:
        return end_text(value, signed).lstrip("+-")

    def way(value: float) -> str:
        return "higher" if value > 0 else "lower"

    near, far = (lower, upper) if points > 0 else (upper, lower)
    start = size(near) if way(near) == way(far) else f"{size(near)} {way(near)}"
    return (
        f"Straight after a win, your chance of winning is {size(points)} percentage points {way(points)} "
        f"than after a loss (95% interval {start} to {size(far)} {way(far)})."
    )


def _overview(player: Player, games: pd.DataFrame, pools: pd.DataFrame) -> pd.DataFrame:
    row = {
        "player": player.name,
        "site": games["site"].mode()[0],
        **record(games),
        "first_game": pools["first_game"].min(),
        "last_game": pools["last_game"].max(),
        **pools.loc[0, ["pool", "rating", "peak"]],
    }
    return pd.DataFrame([row])


def _as_finding(answer: Answer) -> str:
    figures = "; ".join(
        f"{label}: {value}{f' ({note})' if note else ''}" for label, value, note in answer.figures
    )
    return joined(answer.question, f"{answer.headline}.", answer.detail, figures and f"{figures}.")
