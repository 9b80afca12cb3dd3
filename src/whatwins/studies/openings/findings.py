"""The opening study in sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from whatwins.result import Answer, sureness_of
from whatwins.studies.openings.choosers import Choosers
from whatwins.studies.openings.root import Root
from whatwins.studies.openings.settings import OpeningSettings
from whatwins.studies.openings.values import is_sweep, ranked_moves
from whatwins.studies.shared.regression.fitting import Row, as_quoted, has_within, is_within, wider_interval
from whatwins.studies.shared.regression.wording import effect_text, rounded_up
from whatwins.text import counted, elo_text, joined, listed, share_text

_SMALL_ELO = 30  # for the most that moves may differ by

_MOSTLY = 0.9  # of a move's games, for its value to pass as the player's own
_LARGE_GAP_IN_SHARES = 0.25  # a gap between the shares of two moves that the player made


@dataclass(frozen=True)
class OpeningFindings:
    """`best_line` is that line for people."""

    tables: dict[str, pd.DataFrame]
    effects: list[Row]
    best_replies: list[Row]
    root: Root
    settings: OpeningSettings
    choosers: Choosers
    best_line: str

    @property
    def player(self) -> str | None:
        return self.choosers.player

    def answers(self) -> list[Answer]:
        ranked = ranked_moves(
            self.effects, self.root.white_to_move, self.settings.min_games, own=self.choosers.first
        )
        warning = _repertoire_warning(self.player, ranked)
        first = replace(
            self._best_move(ranked), warning=warning, charts=("move-values",), tables=("effects",)
        )
        answers = [first, self._popularity()]
        if not self.tables["best_line"].empty:
            answers.insert(1, self._with_limits(self._best_play(ranked), ranked))
        if self.player:
            # Their own report says more, since it keeps their choices apart from their opponents'.
            return [replace(answer, weight=answer.weight / 3) for answer in answers]
        return answers

    def best_reply(self) -> Iterator[str]:
        if len(self.best_replies) < 2 or self.player:
            return
        best, next_best = map(as_quoted, self.best_replies[:2])
        margin = np.hypot(*(np.ptp(wider_interval(move)) / 2 for move in (best, next_best)))
        caveat = ""
        if abs(best["elo"] - next_best["elo"]) < margin:
            caveat = f", but these games cannot tell it from {next_best['first_san']}"
        yield (
            f"Looking only as far as the best common reply, {best['first_san']} holds up best{caveat}: after "
            f"{best['san']} it {self._worth(best)}. Picking extremes flatters this figure."
        )

    def _best_move(self, ranked: list[Row]) -> Answer:
        mover = "White" if self.root.white_to_move else "Black"
        move = f"move after {self.root.text()}" if self.root.line else "first move"
        question, subject = f"Which {move} does best?", f"{mover}'s best {move}"
        enough, whose = f"at least {self._games(self.settings.min_games)}", ""
        if self.choosers.first:
            whose = f" of those that {self.player} plays"
            if self.root.line:
                question = f"After {self.root.text()}, which of {self.player}'s moves does best?"
            else:
                question = f"Which of {self.player}'s first moves does best?"
            subject += f",{whose},"
            enough += f" in which {self.player} made it"
        elif self.player:
            question = f"Which {move} does best against {self.player}?"
            subject += f" against {self.player}"
        if not ranked:
            detail = f"{subject.rstrip(',')}: too few games to tell, for no move has a value from {enough}."
            return Answer(question, "Too few games to tell", detail, 0.5, "unsure")
        best = ranked[0]
        if best["games"] == self.effects[0]["games"]:
            every = "decided game" if self._drops_draws else "game"
            detail = (
                f"{subject.rstrip(',')}: every {every} has {best['san']}, which {self._worth(best)}. "
                "Add it to --line to compare the moves after it."
            )
            return Answer(question, f"Every {every} has {best['san']}", detail, 0.2)
        if len(ranked) == 1:
            detail = (
                f"{subject.rstrip(',')}: only {best['san']} has {enough}, so there is nothing to compare it "
                f"with. It {self._worth(best)}."
            )
            by = f" by {self.player}" if self.choosers.first else ""
            return Answer(question, f"Only {best['san']} is played often enough{by}", detail, 0.5, "unsure")

        rivals, bound = _rivals(ranked), self._largest_difference(ranked)
        detail = f"{subject} on average is {best['san']}, which {self._worth(best)}"
        if best["clustered_group"] is None:
            return Answer(question, best["san"], f"{detail}.", 0.5, "likely")
        if not rivals:
            by = f", though by at most {rounded_up(bound)} Elo" if bound <= _SMALL_ELO else ""
            detail += f", clearly better for {mover} than the other common moves{by}."
            return Answer(question, f"{best['san']}{by}", detail, 0.5)
        if bound <= _SMALL_ELO:
            within = f"within {rounded_up(bound)} Elo of each other"
            detail = (
                f"The {move} makes little or no difference: the {len(ranked)} common ones lie {within}. "
                f"{best['san']} {self._worth(best)}."
            )
            return Answer(question, f"It hardly matters: they lie {within}", detail, 0.5)
        named = f"{len(rivals)} other common moves" if len(rivals) > 2 else " or ".join(rivals)
        # Under a preset the value quoted is plain, and may lie far from those of its rivals.
        doubt = "within players " if has_within(best) and not is_within(best) else ""
        doubt += f"these games cannot tell it from {named}"
        if len(rivals) == len(ranked) - 1:
            detail = (
                f"No {move} stands out from chance. The common one that did best{whose}, {best['san']}, "
                f"{self._worth(best)}, but {doubt}."
            )
            return Answer(question, "No move stands out", detail, 0.5, "unsure")
        detail += f", but {doubt}."
        *others, last = [best["san"], *rivals]
        return Answer(question, f"{', '.join(others)} or {last}", detail, 0.5, "likely")

    @property
    def _drops_draws(self) -> bool:
        return self.settings.regression.drawn_games == "drop" and self.tables["tree"]["draws"].iloc[0] > 0

    def _games(self, fitted: int) -> str:
        return counted(fitted, "decided game" if self._drops_draws else "game")

    def _worth(self, move: Row) -> str:
        if is_sweep(move):
            worth = self._swept(move["games"], *wider_interval(move))
        else:
            worth = f"gives White {effect_text(as_quoted(move))}"
        if self.choosers.first and move["player_moves"] < _MOSTLY * move["games"]:
            worth += (
                f", counting opponents' games too ({self.player} made it in {move['player_moves']:,} of "
                f"{move['games']:,})"
            )
        return worth

    def _swept(self, games: int, lower: float, upper: float) -> str:
        """Of games that one side won all of, whose interval has only one end."""
        winner = "White" if np.isnan(upper) else "Black"
        bound = f"{lower:+z,.0f} Elo or more" if np.isnan(upper) else f"{upper:+z,.0f} Elo or less"
        return f"led to a win for {winner} in all {self._games(games)}, and so gives White {bound}"

    def _largest_difference(self, ranked: list[Row]) -> float:
        """The most that any two of the moves may differ by, going by the 95% intervals."""
        pairs, terms = self.tables["comparisons"], [move["term"] for move in ranked]
        among = pairs["first"].isna() & pairs["term"].isin(terms) & pairs["versus"].isin(terms)
        if not among.any() or any(np.isnan(move["elo"]) for move in ranked):
            return np.inf
        most = pairs["elo"].abs() + pairs["wider_elo_margin"]
        if any(map(is_within, ranked)):
            most = (pairs["within_elo"].abs() + pairs["within_elo_margin"]).fillna(most)
        return float(most[among].max())

    def _best_play(self, ranked: list[Row]) -> Answer:
        line, stars = self.tables["best_line"], int(self.tables["tree"]["best"].sum())
        question, subject, among = "What is best play by both sides?", "Best play", "From the start"
        if self.choosers.first and self.choosers.reply:
            question = f"Which of {self.player}'s own moves hold up best?"
            subject = f"With both sides kept to moves that {self.player} plays, the strongest line"
            among = f"Among the moves that {self.player} plays"
        elif self.player:
            colour = "White" if self.choosers.first == self.root.white_to_move else "Black"
            question = f"What is best play, with {self.player} as {colour}?"
            among = f"With {colour} kept to moves that {self.player} plays"
            subject = f"{among}, the strongest line"
        if not line["best"].any():
            detail = f"{among}, no line beats the others by more than chance."
            if stars:
                detail += f" Further on in the tree a move does, in {counted(stars, 'position')}."
            is_small = self._largest_difference(ranked) <= _SMALL_ELO
            return Answer(question, "No line stands out", detail, 0.3, "likely" if is_small else "unsure")
        end = line.iloc[-1]
        shown: dict[str, Any] = {"charts": ("best-line",), "tables": ("best_line",)}
        games = self._games(end["held_out_games"])
        lower, upper = end["held_out_elo_lower"], end["held_out_elo_upper"]
        if np.isnan(lower) != np.isnan(upper):
            usual = self.tables["tree"]["elo"].iloc[0]
            swept = f"Of the games held out, it {self._swept(end['held_out_games'], lower, upper)}."
            if lower > usual or upper < usual:
                detail = f"{subject} is {self.best_line}. {swept}"
                return Answer(question, self.best_line, detail, 0.4, "likely", **shown)
            detail = f"{subject} looks like {self.best_line}. {swept}"
            return Answer(question, f"Perhaps {self.best_line}", detail, 0.4, "unsure", **shown)
        if pd.isna(end["gain"]):
            detail = f"{subject} looks like {self.best_line}, but the {games} held out give no finite value."
            return Answer(question, f"Perhaps {self.best_line}", detail, 0.4, "unsure", **shown)
        gain = elo_text(end["gain"], end["gain_lower"], end["gain_upper"])
        value = elo_text(end["held_out_elo"], lower, upper)
        is_wide = end["gain_upper"] - end["gain_lower"] > 3 * _SMALL_ELO
        if is_wide and sureness_of(end["gain_lower"], end["gain_upper"]) == "unsure":
            detail = (
                f"{subject} looks like {self.best_line}, but the {games} held out to check it neither "
                f"confirm nor refute that: they differ from usual play by {gain}."
            )
            return Answer(question, f"Perhaps {self.best_line}", detail, 0.4, "unsure", **shown)
        detail = (
            f"{subject} is {self.best_line}. In {games} held out it gives White {value}, and "
            f"differs from usual play by {gain}."
        )
        return Answer(question, self.best_line, detail, 0.4, "likely", **shown)

    def _with_limits(self, best_play: Answer, ranked: list[Row]) -> Answer:
        """A line has to name some move at every turn, which does not say that each is better."""
        line = self.tables["best_line"]
        if not line["best"].any():
            return best_play
        if not line["best"].all():
            clear = listed(line["san"][line["best"]].tolist())
            best_play = replace(
                best_play, detail=joined(best_play.detail, f"Only the choice of {clear} is shown to matter.")
            )
        if any(has_within(move) and not is_within(move) for move in ranked):
            warning = (
                "Under a preset the tree allows only for the ratings, and keeps any skill that they miss."
            )
            return replace(best_play, warning=warning)
        return best_play

    def _popularity(self) -> Answer:
        moves = self.tables["first_moves"]
        commonest, games = moves["san"].iloc[0], moves["games"].sum()
        share = moves["games"][moves["san"] == commonest].sum() / games
        percent = share_text(share)
        counting = ", draws included" if self._drops_draws else ""
        detail = f"The commonest move is {commonest}, in {percent} of {counted(games, 'game')}{counting}."
        headline = f"{commonest}, in {percent} of games"
        return Answer("What is played most?", headline, detail, 0.15, charts=("moves-by-rating",))


def _rivals(ranked: list[Row]) -> list[str]:
    """The moves that share a letter with the first."""
    first, *others = (set(re.findall(r"\D\d*", move["clustered_group"] or "")) for move in ranked)
    return [move["san"] for move, own in zip(ranked[1:], others, strict=True) if own & first]


def _repertoire_warning(player: str | None, ranked: list[Row]) -> str:
    """When the first of the `ranked` moves is the player's much more or less often than another is."""
    if player is None or len(ranked) < 2:
        return ""
    shares = {move["san"]: move["player_moves"] / move["games"] for move in ranked}
    best = ranked[0]["san"]
    other = max(shares, key=lambda move: abs(shares[move] - shares[best]))
    if abs(shares[other] - shares[best]) <= _LARGE_GAP_IN_SHARES:
        return ""
    return (
        f"It was {player} who played {best} in {shares[best]:.0%} of its games, and {other} in "
        f"{shares[other]:.0%}. If that player does better or worse here than their rating says, the gap "
        "between the two moves shows that too."
    )
