"""How simulated players behave, and the worlds that have names."""

from dataclasses import dataclass, fields, replace
from numbers import Real

from whatwins.errors import UsageError

LONGEST_MEMORY = 20


@dataclass(frozen=True)
class World:
    """Sizes are in Elo, but for `momentum` and its spread: log odds, like the `beta` that estimates them.

    Every spread is a standard deviation.
    """

    mean_strength: float = 1800
    strength_spread: float = 200  # between players
    colour: float = 15  # White's advantage
    form: float = 0  # spread of a player's strength between sessions
    drift: float = 0  # spread of the lasting change in strength with each game
    warm_up: float = 0  # handicap in a session's first game
    warm_up_games: int = 1  # over which that handicap fades
    momentum: float = 0  # after a win against after a loss, in the same session
    momentum_spread: float = 0  # between players
    momentum_lasts: int = 1  # each of this many last games has the whole effect
    winner_share: float = 0.5  # of the effect, gained after a win; the rest is lost after a loss
    on_time_weight: float = 1  # the effect of a game decided on time, as a multiple of any other's
    pairing_spread: float = 60  # of the rating gap
    misrating: float = 0  # spread of a stranger's strength about their rating
    rematches: float = 0  # chance that two players who both play on meet again
    play_on_after_win: float = 0.81
    play_on_after_loss: float = 0.81
    draws: float = 0.04
    time_forfeits: float = 0.25  # of decisive games
    form_half_life: float = 0  # in games, across sessions; at 0 form holds for a session and is drawn afresh
    fatigue: float = 0  # lost with each game of a session
    momentum_lingers: float = 0  # share of the effect kept with each game after `momentum_lasts`
    momentum_minutes: float = 0  # the effect's half-life between sessions; at 0 it ends with the session
    play_on_by_form: float = 0  # log odds of playing on, for each 100 Elo of form
    pairing_on_form: float = 0  # share of a player's form that the pairing adds to their rating
    new_accounts: float = 0  # share of players who start unrated
    tournaments: float = 0  # share of play in arenas, which pair by score
    berserk: float = 0  # chance that a side in an arena game gives up half its time
    berserk_cost: float = 200
    clock_worth: float = 0  # of each second ahead on the clock
    hurry: float = 0  # log of the speed of play after a loss against after a win

    def __post_init__(self) -> None:
        for setting in fields(self):
            check_range(setting.name, getattr(self, setting.name), *_RANGES.get(setting.name, (0, 500)))
        for name in ("warm_up_games", "momentum_lasts"):
            if getattr(self, name) % 1:
                raise UsageError(f"{name} must be a whole number of games, not {getattr(self, name)}.")


_RANGES = {
    "mean_strength": (800, 3000),
    "colour": (-400, 400),
    "drift": (0, 20),
    "warm_up": (-500, 500),
    "warm_up_games": (1, 100),
    "momentum": (-3, 3),
    "momentum_spread": (0, 3),
    "momentum_lasts": (1, LONGEST_MEMORY),
    "winner_share": (-5, 5),
    "on_time_weight": (-5, 5),
    "rematches": (0, 1),
    "play_on_after_win": (0, 0.99),
    "play_on_after_loss": (0, 0.99),
    "draws": (0, 0.9),
    "time_forfeits": (0, 1),
    "fatigue": (-50, 50),
    "momentum_lingers": (0, 1),
    "momentum_minutes": (0, 10_000),
    "play_on_by_form": (-5, 5),
    "pairing_on_form": (-1, 1),
    "new_accounts": (0, 1),
    "tournaments": (0, 1),
    "berserk": (0, 1),
    "clock_worth": (0, 20),
    "hurry": (-0.5, 0.5),
}


def check_range(name: str, value: float, lowest: float, highest: float) -> None:
    if not (isinstance(value, Real) and lowest <= value <= highest):
        raise UsageError(f"{name} must be between {lowest:,} and {highest:,}, not {value!r}.")


_RESTLESS = World(form=70, drift=4, rematches=0.4, misrating=75)

WORLDS = {
    "constant": World(),
    "form": World(form=70),
    "restless": _RESTLESS,
    "constant-momentum": World(momentum=0.12),
    "restless-momentum": replace(_RESTLESS, momentum=0.12),
    "warm-up": World(warm_up=40),
    "quitting": World(form=70, play_on_after_win=0.88, play_on_after_loss=0.74),
    "slow-form": World(form=70, form_half_life=40),
    "fast-form": World(form=100, form_half_life=3),
    "fatigue": World(fatigue=5),
    "quitting-on-form": World(
        form=70, form_half_life=40, play_on_by_form=0.7, play_on_after_win=0.88, play_on_after_loss=0.74
    ),
    "arena": World(tournaments=1),
    "new-accounts": World(new_accounts=1),
    "paired-on-form": World(form=70, pairing_on_form=0.25),
    "lasting-momentum": World(momentum=0.12, momentum_lasts=5),
    "session-momentum": World(momentum=0.05, momentum_lingers=1),
}

# What a month has, unless its world or the user says otherwise.
MONTH_TRAITS = {"new_accounts": 0.1, "tournaments": 0.1, "berserk": 0.25}
