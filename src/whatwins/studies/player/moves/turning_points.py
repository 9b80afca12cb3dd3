"""Which games to look at: the moves on which recent games were lost, or wins let go."""

from typing import Any

import numpy as np
import pandas as pd

from whatwins.engine.finding import NoEngine
from whatwins.engine.searching import Engine
from whatwins.result import Answer, Found
from whatwins.rules.board import line_uci, move_uci
from whatwins.rules.notation import describe_line, numbered_move
from whatwins.studies.player.comparing import cannot_say
from whatwins.studies.player.moves.own_evaluations import OwnEvaluations
from whatwins.studies.player.moves.turning_moves import (
    LOSS,
    Review,
    review_by_own_evaluations,
    review_with_engine,
)
from whatwins.studies.player.moves.turning_patterns import AT_ONCE, SHORT, patterns, timed_moves
from whatwins.studies.player.played import PlayedGames, date_in_words, link
from whatwins.text import counted, joined

QUESTION = "Which games should I look at?"
COLUMNS = (
    *("game_id", "ply", "fen", "move", "better", "loss", "link", "san", "better_san", "colour", "kind"),
    *("score", "opponent", "started_at", "phase", "chance_before", "chance_after"),
    *("seconds_left", "seconds_used", "better_line", "refutation", "start_fen", "uci"),
)

_ONE_MOVE, _ON_TIME = "on one move", "on time, in a fine position"
_GIVEN_UP, _OTHERWISE = "resigned or left, in a fine position", "no single move found"
_MOST_GAMES_READ = 300
_MOST_GAMES_COMPARED = 600
_PLIES_OF_A_LINE = 4
_PLAIN_LOSS = 0.25
_SECONDS_TO_THINK, _SECONDS_OF_A_PREMOVE = 10, 0.3
_SHARE_WORTH_A_WORD = 0.1
_ON_THE_CLOCK = {SHORT: "came with under a tenth of your clock left", AT_ONCE: "were played at once"}


def analyse(played: PlayedGames, engine: Engine | NoEngine, nodes: int) -> Found:
    is_usable, are_chosen, warning = played.has_moves, False, ""
    if isinstance(engine, NoEngine):
        own = OwnEvaluations.of(played, is_usable)
        is_usable, are_chosen, warning = own.unbroken, own.are_chosen, own.warning
    latest = played.latest_first[is_usable[played.latest_first]]
    not_won = latest[played.games["score"].to_numpy()[latest] < 1][:_MOST_GAMES_READ]
    if isinstance(engine, NoEngine):
        reviews = review_by_own_evaluations(played, not_won)
    else:
        reviews = review_with_engine(played, not_won, engine, nodes)
    tables = {"turning_points": pd.DataFrame(columns=list(COLUMNS))}
    if turned := [review for review in reviews if review.turning_ply is not None]:
        period = latest[: np.flatnonzero(latest == reviews[-1].row)[0] + 1][:_MOST_GAMES_COMPARED]
        period = np.union1d(period, [review.row for review in turned])
        moves = timed_moves(played.take(period))
        moves["row"] = period[moves["row"]]
        table = pd.DataFrame(_described(played, review) for review in turned).merge(moves, on=["row", "ply"])
        tables["turning_points"] = _most_instructive_first(table)[list(COLUMNS)]
        tables["turning_patterns"] = patterns(moves, dict(zip(table["row"], table["ply"], strict=True)))
    if losses := [_how_lost(played, review) for review in reviews if review.kind == LOSS]:
        ways = (_ONE_MOVE, _ON_TIME, _GIVEN_UP, _OTHERWISE)
        counts = np.array([losses.count(how) for how in ways])
        tables["recent_losses"] = pd.DataFrame({"how": ways, "games": counts, "share": counts / len(losses)})
    if not reviews:
        return Found(tables, answers=[cannot_say(QUESTION, _why_none(played, engine))])
    return Found(tables, answers=[_answer(tables, are_chosen, warning)])


def _described(played: PlayedGames, review: Review) -> dict[str, Any]:
    row, ply, variant = review.row, review.turning_ply, played.variant
    assert ply is not None
    before, after = review.opinions[ply], review.opinions[ply + 1]
    fen = review.after(ply).fen
    move = describe_line([review.moves[ply]], variant, fen)
    better = describe_line(before.line[:_PLIES_OF_A_LINE], variant, fen)
    return {
        **{name: played.games[name].iat[row] for name in ("game_id", "score", "started_at")},
        "row": row,
        "ply": ply,
        "fen": fen,
        "move": move.uci,
        "better": move_uci(before.line[0]) if before.line else None,
        "loss": before.chance - after.chance,
        "link": link(played.games, row, ply),
        "san": move.san[0],
        "better_san": better.san[0] if better.san else None,
        "colour": "white" if review.side > 0 else "black",
        "kind": review.kind.name,
        "opponent": played.stored["black" if review.side > 0 else "white"][row].as_py(),
        "chance_before": before.chance,
        "chance_after": after.chance,
        "better_line": better.numbered_san or None,
        "refutation": describe_line(after.line[:_PLIES_OF_A_LINE], variant, move.fen).numbered_san or None,
        "start_fen": review.after(0).fen,
        "uci": line_uci(review.moves),
    }


def _most_instructive_first(table: pd.DataFrame) -> pd.DataFrame:
    """The rows come with the latest first, and keep that order among equals."""
    is_repeat = (table["fen"].str.split().str[0] + table["colour"]).duplicated()
    had_no_time = (table[SHORT] == 1) | (table["seconds_left"] < _SECONDS_TO_THINK) | table["is_scramble"]
    is_premove = table["seconds_used"] < _SECONDS_OF_A_PREMOVE
    is_subtle = table["loss"] < _PLAIN_LOSS
    return table.iloc[np.lexsort([is_subtle, is_premove, had_no_time, is_repeat])].reset_index(drop=True)


def _how_lost(played: PlayedGames, review: Review) -> str:
    if review.turning_ply is not None:
        return _ONE_MOVE
    if review.last_chance <= LOSS.most_after:
        return _OTHERWISE
    if played.games["on_time"].iat[review.row]:
        return _ON_TIME
    # A file that does not say how games end may have lost them on time.
    return _GIVEN_UP if played.games["ending_known"].iat[review.row] else _OTHERWISE


def _why_none(played: PlayedGames, engine: Engine | NoEngine) -> str:
    not_won = played.games["score"].to_numpy() < 1
    if not not_won.any():
        return "None: you won them all"
    if not played.has_moves[not_won].any():
        return "Your losses have no moves to go through"
    if isinstance(engine, NoEngine):
        return "That takes an engine, or losses with evaluations"
    return "The engine cannot judge these positions"


def _answer(tables: dict[str, pd.DataFrame], are_chosen: bool, warning: str) -> Answer:
    points, on_time = tables["turning_points"], _on_time(tables.get("recent_losses"), are_chosen)
    shown = tuple(name for name, table in tables.items() if len(table))
    recent = "analysed" if are_chosen else "recent"
    if points.empty:
        headline = f"No {recent} game turned on one move"
        if not on_time:
            return cannot_say(QUESTION, headline)
        return Answer(QUESTION, headline, on_time, weight=0.5, warning=warning, tables=shown)
    first = points.iloc[0]
    move, day = numbered_move(first["fen"], first["san"]), first["started_at"]
    game = "loss" if first["kind"] == LOSS.name else "draw"
    if pd.isna(day):
        start = f"the {game} in which you played {move}"
    else:
        start = f"{move} in your {game} of {date_in_words(day)}"
    return Answer(
        QUESTION,
        f"{counted(len(points), f'{recent} game')} that turned on one move",
        joined(_in_common(tables["turning_patterns"]), on_time, f"Start with {start}."),
        weight=0.8,
        warning=warning,
        tables=shown,
        boards="turning_points",
        brief=f"Start with {move}",
    )


def _in_common(shared: pd.DataFrame) -> str:
    """A clear pattern, the clock's first since a player can act on those."""
    if not shared["clear"].any():
        return ""
    row = shared[shared["clear"]].iloc[0]
    if row["what"] not in _ON_THE_CLOCK:
        # The phase in which games are decided is the same for both sides, so this is no weakness.
        count, phase = row["turning_points"], row["what"]
        return f"{count} of them turned in the {phase}, where your opponents may err as often."
    usual = max(row["same_games"], row["all_games"])
    against = f"{usual:.0%}" if usual >= 0.01 else "under 1%"
    return (
        f"{row['turning_points']} of {row['out_of']} ({row['share']:.0%}) {_ON_THE_CLOCK[row['what']]}, "
        f"against {against} of your moves at that stage."
    )


def _on_time(losses: pd.DataFrame | None, are_chosen: bool) -> str:
    if losses is None:
        return ""
    row = losses.set_index("how").loc[_ON_TIME]
    if row["share"] < _SHARE_WORTH_A_WORD:
        return ""
    count, total = int(row["games"]), int(losses["games"].sum())
    kind = "analysed " if are_chosen else ""
    which = f"Your last {kind}loss" if total == 1 else f"{count} of your last {total} {kind}losses"
    return f"{which} {'was' if count == 1 else 'were'} on time, in a fine position."
