"""One simulated player with twelve openings and a known truth, as a data frame, as PGN or as a history."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tests.made_games import pgn_game, write_pgn
from tests.simulated_history import simulated_history
from whatwins.games.histories import History
from whatwins.rules.notation import read_line
from whatwins.studies.player.compare import comparison
from whatwins.studies.player.compare.groups import Group
from whatwins.studies.player.history import in_sessions
from whatwins.studies.player.study import analyse

OPENINGS = {
    "Italian Game": ("white", "e4 e5 Nf3 Nc6 Bc4"),
    "Ruy Lopez": ("white", "e4 e5 Nf3 Nc6 Bb5"),
    "Sicilian Defense": ("white", "e4 c5"),
    "French Defense": ("white", "e4 e6"),
    "Queen's Gambit": ("white", "d4 d5 c4"),
    "English Opening": ("white", "c4"),
    "Scandinavian Defense": ("black", "e4 d5"),
    "Caro-Kann Defense": ("black", "e4 c6"),
    "Pirc Defense": ("black", "e4 d6"),
    "Dutch Defense": ("black", "d4 f5"),
    "Indian Defense": ("black", "d4 Nf6"),
    "Zukertort Opening": ("black", "Nf3"),
}


@dataclass(frozen=True)
class Traits:
    """Sizes are in Elo, and spreads are standard deviations."""

    weak_opening: str | None = None
    weakness: float = 90
    form: float = 0  # between sessions
    drift: float = 0  # with each game
    growth: float = 0  # over the whole history
    misrating: float = 0  # of opponents
    rematches: float = 0  # in which each side repeats its opening
    habit: float = 0  # the chance of playing the session's favourite opening
    eras: bool = False  # each third of the history favours other openings
    stop_after_loss: float = 0.19
    stop_after_win: float = 0.19
    warm_up: float = 0
    late_night: float = 0  # the handicap from 20:00 UTC to midnight
    tilt: float = 0  # the handicap straight after a loss
    second_clock: float = 0  # the handicap in every other session, which is at 120+0


def play(traits, games, seed=0):
    """Ratings follow results, as on Lichess."""
    rng = np.random.default_rng(seed)
    names, normal, uniform = list(OPENINGS), rng.normal(size=(games, 4)), rng.random((games, 7))
    rating = strength = 1700.0
    rows, place, now, opponent, score, is_second = [], 0, 1.6e9, 0, 1.0, False
    for game in range(games):
        noise, luck = normal[game].tolist(), uniform[game].tolist()
        if not place:
            now += 86_400 * (0.3 + luck[0])
            form, favourites = traits.form * noise[0], rng.integers(6, size=2)
            is_second = not is_second
        if not place or luck[0] >= traits.rematches:
            opponent, is_white = opponent + 1, luck[1] < 0.5
            opponent_rating, misrating = round(rating + 70 * noise[1]), traits.misrating * noise[2]
            choices = [int(6 * luck[2]), int(36 * luck[2]) % 6]
            if luck[3] < traits.habit:
                choices = favourites
            elif traits.eras and luck[3] > 0.4:
                choices = [2 * (3 * game // games) + choice % 2 for choice in choices]
        else:
            is_white = not is_white
        opening = names[choices[0] if is_white else 6 + choices[1]]
        strength += traits.drift * noise[3] + traits.growth / games
        edge = strength + form - opponent_rating - misrating + (15 if is_white else -15)
        edge -= traits.weakness if opening == traits.weak_opening else 0
        edge -= (0 if place else traits.warm_up) + (traits.late_night if now % 86_400 >= 72_000 else 0)
        edge -= (traits.tilt if place and not score else 0) + traits.second_clock * is_second
        score = 0.5 if luck[4] < 0.04 else float(luck[5] < _chance(edge))
        change = round(11.5 * (score - _chance(rating - opponent_rating)))
        facts = now, is_white, opening, score, rating, opponent_rating, change, f"rival{opponent}"
        rows.append((*facts, strength, is_second))
        rating, now = rating + change, now + 130
        place = 0 if luck[6] < (traits.stop_after_win if score else traits.stop_after_loss) else place + 1
    columns = (
        "seconds is_white opening score rating opponent_rating rating_change opponent strength is_second"
    )
    table = pd.DataFrame(rows, columns=columns.split())
    return table.assign(
        started_at=pd.to_datetime(table["seconds"].round(), unit="s"), on_time=rng.random(games) < 0.25
    )


def play_in(world, games, seed=0):
    """As `play`, in one of the simulator's worlds. The openings are dealt at random."""
    history = simulated_history(world, 1, games, seed)
    is_white = history.colour == 1
    dealt = np.random.default_rng([seed, 1]).integers(6, size=games) + 6 * ~is_white
    alike = ("score", "rating", "opponent_rating", "rating_change", "opponent", "on_time", "tournament")
    return pd.DataFrame({name: getattr(history, name) for name in alike}).assign(
        seconds=history.time,
        started_at=pd.to_datetime(history.time, unit="s"),
        is_white=is_white,
        opening=np.take(list(OPENINGS), dealt),
    )


def _chance(edge):
    return 1 / (1 + math.pow(10, -edge / 400))


def as_history(games, *, named=True):
    """What the study would load from these games, without the cost of a store."""
    lines = {
        name: np.array(read_line(line, "standard"), "<u2").tobytes() for name, (_, line) in OPENINGS.items()
    }
    unknown = "material_lead evaluation_lead short_of_time opening_pace opening_seconds mistakes evaluated_by"
    history = games.assign(
        first_moves=games["opening"].map(lines),
        opening=games["opening"].where([named] * len(games)),
        eco=games["opening"].where([False] * len(games)),
        session=(games["seconds"].diff() > 300).cumsum(),
        expected=(games["rating"] - games["opponent_rating"]).map(_chance),
        game_id=[f"g{number:07d}" for number in games.index],
        site="lichess",
        pool="lichess/bullet",
        time_control="60+0",
        **dict.fromkeys(["selected", "timed", "ending_known"], True),
        **dict.fromkeys(["berserk", "opponent_berserk"], False),
        tournament=games.get("tournament", False),
        **dict.fromkeys(unknown.split(), np.nan),
    )
    return in_sessions(history)


def with_sessions(games, stops):
    """The same games at new times. A session ends once `stops` is true of the list of its scores."""
    seconds, now, scores = [], 1.6e9, []
    for score in games["score"]:
        seconds.append(now)
        scores.append(score)
        now, scores = (now + 90_000, []) if stops(scores) else (now + 130, scores)
    return games.assign(seconds=seconds, started_at=pd.to_datetime(seconds, unit="s"))


def tables_of(games, timezone="UTC"):
    return found_in(games, timezone).tables


def found_in(games, timezone="UTC"):
    """The study's tables and answers for what `as_history` gave, which a test may have changed since."""
    history = history_of(games)
    return analyse(games.assign(plays_on=history.plays_on), history, "standard", timezone)


def compared(games, first, *, periods, checkpoints=()):
    """What --compare finds in what `as_history` gave, between the games marked `first` and the others."""
    history, first = history_of(games), np.asarray(first)
    labels = ("earlier", "later") if periods else ("60+0", "120+0")
    groups = [Group(label, rows, periods) for label, rows in zip(labels, (first, ~first), strict=True)]
    by_group = dict(zip(groups, checkpoints, strict=False))
    return comparison.analyse(games.assign(plays_on=history.plays_on), history, groups, by_group)


def history_of(games):
    alike = ("opponent", "session", "score", "rating", "opponent_rating", "rating_change", "selected")
    return History(
        names=("Ada",),
        player=np.zeros(len(games), int),
        game=np.arange(len(games)),
        time=games["seconds"].to_numpy(),
        pool=pd.factorize(games["pool"])[0],
        **{name: games[name].to_numpy() for name in alike},
    )


def as_pgn(games, path, **tags):
    """Ada's games. A tag given as None is left out."""
    texts = []
    for game in games.itertuples():
        own, other = ("White", "Black") if game.is_white else ("Black", "White")
        result = {1: "1-0", 0: "0-1", 0.5: "1/2-1/2"}[game.score if game.is_white else 1 - game.score]
        usual = {
            own: "Ada",
            other: game.opponent,
            f"{own}Elo": int(game.rating),
            f"{other}Elo": game.opponent_rating,
            f"{own}RatingDiff": f"{game.rating_change:+d}",
            f"{other}RatingDiff": f"{-game.rating_change:+d}",
            "Result": result,
            "Opening": f"{game.opening}: Main Line",
            "Termination": "Time forfeit" if game.on_time else "Normal",
        }
        if getattr(game, "berserk", False):
            usual[f"{own}Berserk"] = "true"
        texts.append(
            pgn_game(game.Index, at=game.started_at, moves=OPENINGS[game.opening][1], **usual | tags)
        )
    return write_pgn(path, texts)
