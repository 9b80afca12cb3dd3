"""Traps, other unsound moves, misplayed moves and the engine's scale, in sentences."""

from dataclasses import dataclass, replace

import pandas as pd

from whatwins.games.readings import LARGEST_CENTIPAWNS
from whatwins.result import Answer, sureness_of
from whatwins.studies.openings.engine_scale import ELO_OF_A_PAWN
from whatwins.studies.openings.surprise_tables import OPPONENTS, SOUND_MOVES
from whatwins.studies.openings.surprises import FEWEST_GAMES, MISPLAYED, TRAP, Surprises
from whatwins.studies.openings.unsound import COSTS, COSTS_LESS
from whatwins.text import counted, elo_text, joined

_TABLES = {TRAP: "traps", MISPLAYED: "misplayed"}
_QUESTIONS = {TRAP: "Which traps work?", MISPLAYED: "Which sound moves are misplayed?"}
_MOST_LISTED = 2  # besides the move that is described


@dataclass(frozen=True)
class EngineFindings:
    tables: dict[str, pd.DataFrame]
    surprises: Surprises
    engine: str
    min_games: int
    drops_draws: bool
    least_liked: str  # the line of the move that loses most, if any was valued

    def answers(self) -> list[Answer]:
        answers = [self._answer(TRAP), self._unsound(), self._answer(MISPLAYED), self._scale()]
        return sorted(answers, key=lambda answer: answer.is_empty)

    def findings(self) -> list[str]:
        said = []
        for kind in _TABLES:
            said += [self._described(kind, move) for move in self._moves(kind)] or [self._why_none(kind)]
            if left := self.surprises.left[kind]:
                said.append(
                    f"{counted(left, 'more move')} scored surprisingly {'well' if kind == TRAP else 'badly'}"
                    ", and had no deeper search. --line looks closer at one opening."
                )
        return [*said, self._unsound().detail, self._scale().detail]

    def _moves(self, kind: int) -> list[pd.Series]:
        return [move for _, move in self.tables[_TABLES[kind]].iterrows()]

    def _games(self, games: float) -> str:
        return counted(int(games), "decided game" if self.drops_draws else "game")

    def _answer(self, kind: int) -> Answer:
        question, table = _QUESTIONS[kind], _TABLES[kind]
        if not (moves := self._moves(kind)):
            return Answer(question, "None stands out", self._why_none(kind), 0.2, "unsure", is_empty=True)
        first, *others = moves
        listed = "; ".join(move["line_san"] for move in others[:_MOST_LISTED])
        return Answer(
            question,
            first["line_san"] + (f", and {len(others)} more" if others else ""),
            joined(self._described(kind, first), listed and f"Next: {listed}."),
            0.6,
            sureness_of(first["gain_lower"], first["gain_upper"]),
            tables=(table,),
            boards=table,
        )

    def _unsound(self) -> Answer:
        question, table = "What do unsound moves cost?", self.tables["unsound"]
        if table.empty:
            return self._none_unsound(question)
        first = table.iloc[0]
        alike = (table["verdict"] == first["verdict"]).sum() - 1
        if first["verdict"] == COSTS_LESS:
            headline = f"{first['line_san']} costs less than the engine says"
            headline += f", as {'do' if alike > 1 else 'does'} {alike} more" if alike else ""
            sureness = sureness_of(*(first[["gain_lower", "gain_upper"]] - first["engine_gain"]))
        elif first["verdict"] == COSTS:
            headline = f"{first['line_san']} costs {-first['gain']:.0f} Elo"
            sureness = sureness_of(first["gain_lower"], first["gain_upper"])
        else:
            scores = f"scores {first['score']:.0%} where {first['expected']:.0%} is expected"
            headline, sureness = f"{first['line_san']} is unsound, and {scores}", "unsure"
        detail = joined(self._verdict(TRAP, first), self._cost(first), _refutation(first))
        return Answer(question, headline, detail, 0.5, sureness, tables=("unsound",), boards="unsound")

    def _cost(self, move: pd.Series) -> str:
        scores = f"{self._scores(move)}, where the ratings expect {move['expected']:.0%}."
        scores = scores[0].upper() + scores[1:] if move["played_by"] == OPPONENTS else scores
        if pd.isna(move["gain"]):
            return f"{scores} No sound alternative is played enough to say what it costs."
        if pd.isna(move["gain_lower"]):
            return f"{scores} Too few players have these games to say what it costs."
        gain = elo_text(move["gain"], move["gain_lower"], move["gain_upper"])
        said = [
            f"That is {gain} against the sound alternatives; the engine says {move['engine_gain']:+z.0f}."
        ]
        if move["gain"] > 0:
            said.append("That it beats them could be chance.")
        # Whether this move is special, or the engine's whole scale is too steep for these players.
        scale = self.tables["engine_scale"].iloc[0]
        if move["verdict"] == COSTS_LESS:
            if scale["share_lower"] * move["engine_gain"] < min(move["gain_lower"], 0):
                said.append("Other moves as bad cost more in these games.")
            elif scale["share_upper"] < 1:
                said.append("Bad moves in general cost less than the engine says in these games.")
        return joined(scores, *said)

    def _none_unsound(self, question: str) -> Answer:
        often = f"with {self._games(self.min_games)} or more"
        if len(self.tables["traps"]) or not self.least_liked:
            other = "other " if len(self.tables["traps"]) else ""
            detail = f"The engine confirms no {other}move {often} as unsound."
            return Answer(question, "None stands out", detail, 0.2, "unsure", is_empty=True)
        detail = joined(
            f"Of the moves {often}, the engine likes {self.least_liked} least.",
            f"--min-games {FEWEST_GAMES} reaches rarer ones." if self.min_games > FEWEST_GAMES else "",
        )
        return Answer(question, "No common move is unsound", detail, 0.3, "likely")

    def _why_none(self, kind: int) -> str:
        tested, often = self.surprises.tested[kind], f"with {self._games(self.min_games)} or more"
        if not tested:
            return f"The engine {'doubts' if kind == TRAP else 'approves of'} no move {often}."
        moves = f"{counted(tested, 'move')} {often}"
        if kind == TRAP:
            return f"The engine doubts {moves}. None is confirmed as unsound and yet clearly scores well."
        return f"The engine approves of {moves}. None is confirmed as sound and yet clearly scores badly."

    def _verdict(self, kind: int, move: pd.Series) -> str:
        value = f"the engine gives {move['colour'].capitalize()} {_pawns(move['mover_centipawns'])}"
        if kind == MISPLAYED:
            return f"{move['line_san']} is sound: {value}, and finds nothing clearly better."
        better = f"{_pawns(move['better_centipawns'])} with {move['better_san']}"
        return f"{move['line_san']} is unsound: {value}, and {better}."

    def _scores(self, move: pd.Series) -> str:
        who = move["played_by"] if pd.notna(move["played_by"]) else move["colour"].capitalize()
        verb = "score" if who == OPPONENTS else "scores"
        return f"{who} {verb} {move['score']:.0%} with it in {self._games(move['games'])}"

    def _described(self, kind: int, move: pd.Series) -> str:
        colour, par = move["colour"].capitalize(), round(move["versus_elo"])
        versus = "the sound alternatives"
        if move["versus"] != SOUND_MOVES:
            versus = f"{colour}'s par of {par:+}" if par else "equality"
        gain = elo_text(move["gain"], move["gain_lower"], move["gain_upper"])
        return joined(
            self._verdict(kind, move),
            f"Yet {self._scores(move)}.",
            f"Allowing for ratings, that is {gain} against {versus}.",
            _refutation(move) if kind == TRAP else _slip(move),
        )

    def _scale(self) -> Answer:
        scale = self.tables["engine_scale"].iloc[0]
        answer = Answer(
            "How much of the engine's verdict shows in results?",
            "These games cannot say",
            "Too few positions have common moves that the engine tells apart.",
            0.3,
            "unsure",
            charts=("engine-and-practice",),
            tables=("engine_scale",),
        )
        if pd.isna(scale["share"]):
            return replace(answer, is_empty=True)
        share, lower, upper = scale["share"], scale["share_lower"], scale["share_upper"]
        pawn = elo_text(scale["pawn_elo"], scale["pawn_elo_lower"], scale["pawn_elo_upper"])
        detail = (
            f"Between moves from one position, a pawn by {self.engine} is worth {pawn} in these games, over "
            f"{counted(int(scale['positions']), 'position')}. The engine's Elo follows Lichess's curve, "
            f"which puts a pawn at {ELO_OF_A_PAWN:.0f}."
        )
        if lower > 0:
            headline = f"About {share:.0%} ({lower:.0%} to {upper:.0%})"
            return replace(answer, headline=headline, detail=detail, sureness=sureness_of(lower, upper))
        if upper < 1:
            headline = f"At most {upper:.0%}" if upper >= 0.005 else "None of it"
            return replace(answer, headline=headline, detail=detail, sureness="likely")
        return replace(answer, headline="It could be none of it, or all", detail=detail)


def _pawns(centipawns: float) -> str:
    if abs(centipawns) > LARGEST_CENTIPAWNS:
        return f"a forced {'win' if centipawns > 0 else 'loss'}"
    return f"{centipawns / 100:+z.1f} pawns"


def _refutation(trap: pd.Series) -> str:
    if pd.isna(trap["refutation"]):
        return ""
    answer, games = trap["refutation_san"], trap["refutation_games"]
    if pd.isna(games):
        return f"The engine answers {answer}."
    found = f"{games:,.0f}" if games else "none"
    return f"The engine's answer, {answer}, is played in {found} of the {trap['games']:,}."


def _slip(move: pd.Series) -> str:
    if pd.isna(move["slip_line"]):
        return ""
    return (
        f"It goes wrong with {move['slip_san']}, played {move['slip_games']:,.0f} times, where "
        f"{move['slip_better_san']} is better."
    )
