"""The opening study in sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from whatwins.studies.openings.root import Root
from whatwins.studies.shared.regression.wording import cautious_interval, effect_text, elo_text
from whatwins.text import counted

_WIDE_ELO = 100


def best_move_finding(ranked: pd.DataFrame, root: Root, min_games: int, only_move: bool) -> str:
    mover = "White" if root.white_to_move else "Black"
    subject = f"{mover}'s best " + (f"move after {root.text()}" if root.line else "first move")
    if ranked.empty:
        return f"{subject}: too few games to tell, for no move has a value from {min_games} games."
    best, others = ranked.iloc[0], ranked.iloc[1:]
    if only_move:
        return (
            f"{subject}: every game has {best['san']}, which {_worth(best)}. "
            "Add it to --line to compare the moves after it."
        )
    if others.empty:
        return (
            f"{subject}: too few games to tell, for only {best['san']} has {min_games} games or more. "
            f"It {_worth(best)}."
        )
    sentence = f"{subject} on average is {best['san']}, which {_worth(best)}"
    if pd.isna(best["clustered_group"]):
        return f"{sentence}."
    rivals = [
        move["san"]
        for _, move in others.dropna(subset="clustered_group").iterrows()
        if set(move["clustered_group"]) & set(best["clustered_group"])
    ]
    if not rivals:
        return f"{sentence}, clearly better for {mover} than the other common moves."
    listed = f"{len(rivals)} other common moves" if len(rivals) > 2 else " or ".join(rivals)
    return f"{sentence}, but these games cannot tell it from {listed}."


def best_line_finding(best_line: pd.DataFrame, line_text: str, supported: bool) -> Iterator[str]:
    if best_line.empty:
        return
    if not supported:
        yield "Best play: too few games to tell, for no move differs from the rest by more than chance."
        return
    end = best_line.iloc[-1]
    games = counted(end["held_out_games"], "game")
    if pd.isna(end["gain"]):
        yield f"Best play looks like {line_text}, but the {games} held out to check it give no finite value."
    elif end["gain_lower"] < 0 < end["gain_upper"] and end["gain_upper"] - end["gain_lower"] > _WIDE_ELO:
        gain = elo_text(end["gain"], end["gain_lower"], end["gain_upper"])
        yield (
            f"Best play looks like {line_text}, but there are too few games to tell: in {games} "
            f"held out it differs from usual play by {gain}."
        )
    else:
        value = elo_text(end["held_out_elo"], end["held_out_elo_lower"], end["held_out_elo_upper"])
        yield (
            f"Best play by both sides is {line_text}. In {games} held out it gives White {value}, "
            f"{end['gain']:+z.0f} ({end['gain_lower']:+z.0f} to {end['gain_upper']:+z.0f}) from usual play."
        )


def best_reply_finding(best_replies: pd.DataFrame) -> Iterator[str]:
    if len(best_replies) > 1:
        best, next_best = best_replies.iloc[0], best_replies.iloc[1]
        margin = np.hypot(*(np.ptp(cautious_interval(move)) / 2 for move in (best, next_best)))
        caveat = (
            f", but these games cannot tell it from {next_best['first_san']}"
            if abs(best["elo"] - next_best["elo"]) < margin
            else ""
        )
        yield (
            f"Looking only as far as the best common reply, {best['first_san']} holds up best{caveat}: after "
            f"{best['san']} it {_worth(best)}. Picking extremes flatters this figure."
        )


def popularity_finding(first_moves: pd.DataFrame) -> str:
    games = first_moves.groupby("san", sort=False)["games"].sum()
    share = games.iloc[0] / games.sum()
    return f"The commonest move is {games.index[0]}, in {share:.0%} of {counted(games.sum(), 'game')}."


def _worth(move: pd.Series) -> str:
    if pd.isna(move["elo"]):
        return f"gave one side all {counted(move['games'], 'game')}"
    return f"gives White {effect_text(move)}"
