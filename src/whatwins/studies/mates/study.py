import numpy as np
import pandas as pd

from whatwins.errors import NoAnswerError
from whatwins.games.selection import Selection
from whatwins.result import Answer, FunnelStep, Result
from whatwins.rules.variants import DISPLAY_NAMES, TITLE_NAMES
from whatwins.studies.mates import tables
from whatwins.studies.mates.quick_wins import find_quick_wins
from whatwins.studies.mates.settings import MatesSettings
from whatwins.text import counted, interval

_FEWEST_FOR_A_TREND = 30
_LONGEST_QUOTED = 20  # half-moves of a line in a finding


def study(selection: Selection, settings: MatesSettings | None = None) -> Result:
    settings = settings or MatesSettings()
    legal = selection.narrow("has moves, all legal", "plies > 0 AND move_error IS NULL")
    if not (legal.games or selection.narrow("with moves", "plies > 0").games):
        games = counted(selection.games, "selected game")
        raise NoAnswerError(f"Quick wins need moves, and the {games} here came without any.")
    selection = legal.require_games()
    quick = find_quick_wins(selection, settings.max_plies)
    levels, lengths = quick.by_level(), quick.by_length()
    wins = int(lengths["games"].sum())
    if not wins:
        raise NoAnswerError("Every quick win here has a result that its last position contradicts.")
    player = selection.dominant_player()
    commonest, shortest = (
        tables.lines_table(
            quick.lines(order, settings.top, player),
            selection.variant,
            selection.games,
            player.name if player else None,
        )
        for order in ("commonest", "shortest")
    )
    made = {
        "mates": commonest,
        "shortest": shortest,
        "by_length": lengths.assign(**tables.shares(lengths["games"], selection.games)),
        "by_rating": tables.by_rating_table(levels),
        "trend": tables.trend_table(levels),
    }
    warnings = selection.warnings
    if quick.contradicted:
        warnings.append(
            f"Not counted as quick wins: {counted(len(quick.contradicted), 'short game')} with a result that "
            "the last position contradicts."
        )
    variant = TITLE_NAMES[selection.variant]
    if player:
        variant = f"{player.name}'s {DISPLAY_NAMES[selection.variant]} games"
        warnings.append(
            f"{player.name} is in {player.games / selection.games:.0%} of these games, so the frequencies "
            "describe that player and their opponents."
        )
    return Result(
        study="mates",
        title=f"The quickest wins in {variant}",
        games=selection.games,
        settings=selection.settings | {"max_plies": quick.max_plies, "top": settings.top},
        funnel=[*selection.funnel, FunnelStep(f"won on the board within {quick.max_plies} half-moves", wins)],
        findings=[
            _frequency(wins, selection.games, quick.max_plies),
            *_lines(made),
            _trend(made["trend"], wins),
        ],
        warnings=warnings,
        tables=made,
        answers=_answers(made, selection.games, quick.max_plies, warnings[-1] if player else ""),
    )


def _answers(made: dict[str, pd.DataFrame], games: int, max_plies: int, warning: str) -> list[Answer]:
    wins, moves = int(made["by_length"]["games"].sum()), counted((max_plies + 1) // 2, "move")
    commonest = made["mates"].iloc[0]
    line = commonest if commonest["games"] > 1 else made["shortest"].iloc[0]
    kind = "commonest" if commonest["games"] > 1 else "shortest"
    if max_plies % 2:
        moves = counted(max_plies, "half-move")
    share, lower, upper = map(_percent, tables.shares(wins, games).values())
    return [
        Answer(
            "How often is a game over in a few moves?",
            f"{share} are won on the board within {moves}",
            f"That is {wins:,} of {games:,} (95% interval {lower} to {upper}). "
            f"The {kind} is {_line_text(line)}.",
            weight=0.2,
            warning=warning,
            tables=("mates", "shortest"),
        )
    ]


def _frequency(wins: int, games: int, max_plies: int) -> str:
    share, lower, upper = map(_percent, tables.shares(wins, games).values())
    return (
        f"{share} of games (95% interval {lower} to {upper}) are won on the board within "
        f"{counted(max_plies, 'half-move')}: {wins:,} of {games:,}."
    )


def _percent(share: float) -> str:
    """To two figures, however small."""
    return np.format_float_positional(100 * share, 2 if share < 0.1 else 3, fractional=False, trim="-") + "%"


def _lines(made: dict[str, pd.DataFrame]) -> list[str]:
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


def _trend(trend: pd.DataFrame, wins: int) -> str:
    ratio, lower, upper = trend.iloc[0][["odds_ratio", "odds_ratio_lower", "odds_ratio_upper"]]
    if wins < _FEWEST_FOR_A_TREND or pd.isna(ratio):
        return "There are too few quick wins to tell how they change with rating."
    verdict = (
        "get rarer with" if upper < 1 else "get commoner with" if lower > 1 else "show no clear trend with"
    )
    return (
        f"Quick wins {verdict} rating: each {tables.RATING_BAND} points multiply their odds by {ratio:.2f} "
        f"({interval(lower, upper, '.2f')})."
    )
