"""The games that were won quickly on the board: their lines, and how often they happen."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from whatwins.errors import NoAnswerError
from whatwins.games.selection import Player, Selection
from whatwins.result import Answer, FunnelStep, Result
from whatwins.rules.board import BLACK_WINS, WHITE_WINS, line_codes
from whatwins.rules.notation import describe_line, describe_tree
from whatwins.rules.stored_games import StoredGames
from whatwins.rules.variants import DISPLAY_NAMES
from whatwins.stats.estimate import Estimate
from whatwins.stats.logistic import fit_logistic
from whatwins.studies.mates.settings import MatesSettings
from whatwins.studies.shared.regression.wording import games_name
from whatwins.text import counted, interval, share_text

FEWEST_FOR_A_TREND = 30
_FEW_MOVES = 20  # in half-moves
_LONGEST_QUOTED = 20  # half-moves of a line in a finding

_WON_ON_THE_BOARD = "ended_on_board AND score <> 0.5 AND termination IS DISTINCT FROM 'time-forfeit'"
# Unless told otherwise, a quick win has at most this many half-moves, or is among the shortest wins.
_USUAL_MAX_PLIES, _SHORTEST_SHARE, _FEWEST_WINS = 10, 0.01, 10

RATING_BAND = 200
_MOST_STEPPED_LINES, _MOST_STEPPED_PLIES = 40, 200  # of those that a page can step through

# Queries of the table `quick`, which `_find_quick_wins` makes.
_LINES = """SELECT start_fen, moves, min(plies) AS plies, min(score) AS score, count(*) AS games,
        avg(if(score = 1, white_rating, black_rating)) AS winner_rating,
        avg(if(score = 1, black_rating, white_rating)) AS loser_rating,
        count(*) FILTER (winner = ?::UBIGINT) AS player_wins
    FROM quick GROUP BY start_fen, moves"""
_BY_LENGTH = """SELECT plies, count(*) AS games, count(*) FILTER (score = 1) AS white_wins,
        count(*) FILTER (score = 0) AS black_wins, count(DISTINCT (start_fen, moves)) AS lines
    FROM quick GROUP BY plies ORDER BY plies"""
# All the `games` and the quick `wins` at each mean rating of the two players.
_LEVEL = "(white_rating::INTEGER + black_rating) // 2"
_BY_LEVEL = f"""SELECT * REPLACE (coalesce(wins, 0) AS wins)
    FROM (SELECT {_LEVEL} AS level, count(*) AS games FROM selected GROUP BY level)
    LEFT JOIN (SELECT {_LEVEL} AS level, count(*) AS wins FROM quick GROUP BY level) USING (level)
    ORDER BY level"""


def study(selection: Selection, settings: MatesSettings) -> Result:
    legal = selection.narrow("has moves, all legal", "plies > 0 AND move_error IS NULL")
    if not (legal.games or selection.narrow("with moves", "plies > 0").games):
        games = counted(selection.games, "selected game")
        raise NoAnswerError(f"Quick wins need moves, and the {games} here came without any.")
    selection = legal.require_games()
    max_plies = _longest_quick_win(selection, settings.max_plies)
    contradicted = _find_quick_wins(selection, max_plies)
    levels, lengths = selection.query(_BY_LEVEL), selection.query(_BY_LENGTH)
    wins = int(lengths["games"].sum())
    if not wins:
        raise NoAnswerError("Every quick win here has a result that its last position contradicts.")
    player = selection.dominant_player
    made = {
        "mates": _lines_table(selection, "games DESC, plies", settings.top),
        "shortest": _lines_table(selection, "plies, games DESC", settings.top),
        "by_length": lengths.assign(**_shares(lengths["games"], selection.games)),
        "by_rating": _by_rating_table(levels),
        "trend": _trend_table(levels),
    }
    warnings = selection.warnings
    if contradicted:
        warnings.append(
            f"Not counted as quick wins: {counted(contradicted, 'short game')} with a result that "
            "the last position contradicts."
        )
    if player:
        warnings.append(
            f"{player.name} is in {share_text(player.games / selection.games)} of these games, so the "
            "frequencies describe that player and their opponents."
        )
    frequency = _frequency(wins, selection.games, max_plies)
    return Result(
        study="mates",
        title=f"The quickest wins in {games_name(selection.variant, player)}",
        games=selection.games,
        settings=selection.settings | {"max_plies": max_plies, "top": settings.top},
        funnel=[*selection.funnel, FunnelStep(f"won on the board within {max_plies} half-moves", wins)],
        findings=[frequency, *_line_findings(made), _trend_finding(made["trend"], wins)],
        warnings=warnings,
        tables=made,
        answers=[_answer(made, wins, selection.games, max_plies, warnings[-1] if player else "")],
    )


def _answer(made: dict[str, pd.DataFrame], wins: int, games: int, plies: int, warning: str) -> Answer:
    within = counted(plies, "half-move") if plies % 2 else counted(plies // 2, "move")
    kind, line = "commonest", made["mates"].iloc[0]
    if line["games"] == 1:
        kind, line = "shortest", made["shortest"].iloc[0]
    share = Estimate.wilson(wins, games)
    return Answer(
        "How often is a game over in a few moves?" if plies <= _FEW_MOVES else "How soon can a game be won?",
        f"{_percent(share.value)} are won on the board within {within}",
        f"That is {wins:,} of {games:,} ({_interval(share)}). The {kind} is {_line_text(line)}.",
        weight=0.2,
        warning=warning,
        tables=("mates", "shortest"),
    )


def _frequency(wins: int, games: int, max_plies: int) -> str:
    share = Estimate.wilson(wins, games)
    return (
        f"{_percent(share.value)} of games ({_interval(share)}) are won on the board within "
        f"{counted(max_plies, 'half-move')}: {wins:,} of {games:,}."
    )


def _interval(share: Estimate) -> str:
    return f"95% interval {_percent(share.lower)} to {_percent(share.upper)}"


def _percent(share: float) -> str:
    """To two figures, however small."""
    return np.format_float_positional(100 * share, 2 if share < 0.1 else 3, fractional=False, trim="-") + "%"


def _line_findings(made: dict[str, pd.DataFrame]) -> list[str]:
    commonest, shortest = made["mates"].iloc[0], made["shortest"].iloc[0]
    if commonest["games"] == 1:
        return [f"No quick win was played twice. The shortest is {_line_text(shortest)}."]
    if commonest.equals(shortest):
        return [f"The commonest quick win is also the shortest: {_line_text(shortest)}."]
    return [
        f"The commonest quick win is {_line_text(commonest)}.",
        f"The shortest is {_line_text(shortest)}.",
    ]


def _line_text(line: pd.Series) -> str:
    moves = line["san"]
    if line["plies"] > _LONGEST_QUOTED:
        moves = f"a line of {line['plies']} half-moves that opens {' '.join(moves.split()[:6])}"
    return f"{moves} (won by {line['winner'].capitalize()} in {counted(line['games'], 'game')})"


def _trend_finding(trend: pd.DataFrame, wins: int) -> str:
    ratio, lower, upper = trend.iloc[0][["odds_ratio", "odds_ratio_lower", "odds_ratio_upper"]]
    if wins < FEWEST_FOR_A_TREND or pd.isna(ratio):
        return "There are too few quick wins to tell how they change with rating."
    verdict = (
        "get rarer with" if upper < 1 else "get commoner with" if lower > 1 else "show no clear trend with"
    )
    return (
        f"Quick wins {verdict} rating: each {RATING_BAND} points multiply their odds by {ratio:.2f} "
        f"({interval(lower, upper, '.2f')})."
    )


def _longest_quick_win(selection: Selection, max_plies: int | None) -> int:
    """`max_plies`, or its default; a NoAnswerError if no win is so short."""
    lengths = selection.query(
        f"SELECT plies, count(*) AS games FROM selected WHERE {_WON_ON_THE_BOARD} GROUP BY ALL ORDER BY ALL"
    )
    among = counted(selection.games, f"{DISPLAY_NAMES[selection.variant]} game")
    if lengths.empty:
        raise NoAnswerError(f"No game was won on the board among these {among}.")
    if max_plies is None:
        so_far = lengths["games"].cumsum()
        enough = so_far >= min(max(_SHORTEST_SHARE * so_far.max(), _FEWEST_WINS), so_far.max())
        max_plies = max(_USUAL_MAX_PLIES, int(lengths["plies"][enough].min()))
    if lengths["plies"].min() > max_plies:
        raise NoAnswerError(
            f"No game was won on the board within {counted(max_plies, 'half-move')} among these {among}; "
            f"the shortest such win took {lengths['plies'].min()}."
        )
    return max_plies


def _find_quick_wins(selection: Selection, max_plies: int) -> int:
    """Makes the table `quick`. Returns how many it leaves out, as the board contradicts their result."""
    candidates = selection.narrow("won quickly", f"{_WON_ON_THE_BOARD} AND plies <= {max_plies}")
    found = candidates.map_parts(
        partial(_contradicted, selection.variant), ("key", "score", "start_fen", "moves")
    )
    contradicted = [key for keys in found for key in keys]
    candidates.arrow(
        """CREATE OR REPLACE TEMP TABLE quick AS
        SELECT start_fen, moves, plies, score, white_rating, black_rating,
            if(score = 1, white_id, black_id) AS winner
        FROM selected WHERE key NOT IN (SELECT unnest(?::BIGINT[]))""",
        [contradicted],
    )
    return len(contradicted)


def _contradicted(variant: str, table: pa.Table) -> list[int]:
    recorded = np.where(table["score"].to_numpy() == 1, WHITE_WINS, BLACK_WINS)
    return table["key"].to_numpy()[StoredGames(variant, table).outcomes() != recorded].tolist()


def _lines_table(selection: Selection, order: str, top: int) -> pd.DataFrame:
    variant, player = selection.variant, selection.dominant_player
    sql = f"{_LINES} ORDER BY {order}, moves, start_fen LIMIT {top}"
    lines = selection.query(sql, [player.id if player else None])
    starts = [fen if isinstance(fen, str) else None for fen in lines["start_fen"]]
    games = list(zip(lines["moves"], starts, strict=True))
    described = [describe_line(moves, variant, fen) for moves, fen in games]
    return pd.DataFrame(
        {
            "line": [line.uci for line in described],
            "san": [line.numbered_san for line in described],
            "plies": lines["plies"],
            "winner": np.where(lines["score"] == 1, "white", "black"),
            "games": lines["games"],
            **_shares(lines["games"], selection.games),
            "winner_rating": lines["winner_rating"],
            "loser_rating": lines["loser_rating"],
            "start_fen": starts,
            "fen": [line.fen for line in described],
            "won_by": [_winners(line, player) for line in lines.to_dict("records")],
            "fens": [
                _every_position(moves, variant, fen) if row < _MOST_STEPPED_LINES else None
                for row, (moves, fen) in enumerate(games)
            ],
        }
    )


def _winners(line: dict[Any, Any], player: Player | None) -> str:
    colour, own = "White" if line["score"] == 1 else "Black", line["player_wins"]
    if player is None:
        return colour
    if 0 < own < line["games"]:
        return f"{colour} ({player.name} in {own:,}, others in {line['games'] - own:,})"
    return f"{colour} ({player.name})" if own else f"{colour} (not {player.name})"


@lru_cache(_MOST_STEPPED_LINES)  # the commonest lines are often the shortest too
def _every_position(moves: bytes, variant: str, start: str | None) -> str | None:
    """The FEN after each half-move, joined by |."""
    codes = line_codes(moves)
    if len(codes) > _MOST_STEPPED_PLIES:
        return None
    nodes = describe_tree([], [0, *range(len(codes))], [0, *codes.tolist()], variant, start)
    return "|".join(fen for _, fen in nodes[1:])


def _by_rating_table(levels: pd.DataFrame) -> pd.DataFrame:
    """`rating` is the lower end of a band of mean ratings."""
    bands = (levels["level"] // RATING_BAND * RATING_BAND).rename("rating")
    table = levels.groupby(bands)[["games", "wins"]].sum().reset_index()
    return table.assign(**_shares(table["wins"], table["games"]))


def _trend_table(levels: pd.DataFrame) -> pd.DataFrame:
    """One row: the logistic slope of a quick win on the mean rating, and its odds ratio for one band."""
    design = np.column_stack([np.ones(len(levels)), levels["level"] - levels["level"].median()])
    fit = fit_logistic(design, levels["wins"].to_numpy(), levels["games"].to_numpy())
    slope = Estimate.normal(fit.estimate[1], fit.std_error[1])
    in_a_band = slope.times(RATING_BAND).named("odds_ratio")
    ratios = {name: np.exp(np.clip(log_ratio, -700, 700)) for name, log_ratio in in_a_band.items()}
    row = {"term": "mean_rating", "estimate": slope.value, "std_error": slope.std_error, **ratios}
    return pd.DataFrame([row | {"status": fit.status[1]}])


def _shares(part: pd.Series, whole: pd.Series | int) -> dict[str, pd.Series]:
    return Estimate.wilson(part, whole).named("share", prefix="")
