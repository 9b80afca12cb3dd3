"""One simulated player's history with a pace and mistakes, as the card on playing after a loss takes it."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logit

from tests.simulated_history import as_history, simulate_histories
from whatwins.stats.runs import changes, earlier_sum, place_in_run
from whatwins.studies.player import after_loss


def habits_of(world, count, seed=0, ending=None):
    """The table of games and the History. `ending` is one of the functions below.

    Only the world's `hurry` is an effect of a result. But the player is quicker and makes more mistakes
    the more they are outclassed, as when tired or off form, and is quicker in a rematch.
    """
    records = simulate_histories(world, 1, count, seed)
    history, rng = as_history(records, 1), np.random.default_rng([seed, 1])
    is_white = history.colour == 1
    edge = np.where(is_white, 1, -1) * logit(records["white_chance"]).clip(-3, 3)
    mood = np.where(is_white, records["white_mood"], records["black_mood"]).clip(-1, 1)
    is_rematch = ~changes(history.opponent)
    games = pd.DataFrame(
        {
            "opening_seconds": rng.gamma(
                15, 0.75 * np.exp(world.hurry * mood + 0.2 * edge - 0.1 * is_rematch)
            ),
            "mistakes": 2.5 * rng.poisson(3 * np.exp(-0.3 * edge - 0.5 * (history.score - 0.5))),
        }
    )
    if ending:
        history, kept = ending(history, rng)
        history, games = history.take(kept), games[kept].reset_index(drop=True)
    games = games.assign(
        continues=~history.starts_session,
        time_control="60+0",
        evaluated_by="source",
        **dict.fromkeys(["selected", "timed"], True),
        **dict.fromkeys(["berserk", "opponent_berserk"], False),
    )
    return games, history


def at_a_fixed_time(history, rng):
    """No game starts after 12 minutes, and a loss takes longer than a win."""
    seconds = rng.gamma(9, 10 + 6 * (history.score == 0))
    kept = earlier_sum(seconds, place_in_run(history.starts_session)) < 720
    return replace(history, seconds_played=seconds), kept


def when_the_opponent_leaves(history, rng):
    """Left without a rematch, the player often stops, whoever won."""
    starts = history.starts_session | changes(history.opponent) & (rng.random(len(history)) < 0.4)
    return replace(history, session=np.cumsum(starts)), np.ones(len(history), bool)


def after_two_losses(history, rng):
    """Half of the times that the player has lost twice running."""
    twice = (np.roll(history.score, 1) == 0) & (np.roll(history.score, 2) == 0)
    starts = history.starts_session | twice & (rng.random(len(history)) < 0.5)
    return replace(history, session=np.cumsum(starts)), np.ones(len(history), bool)


def card_of(*arguments, **options):
    """The answer, and the table by measure."""
    found = after_loss.analyse(*habits_of(*arguments, **options))
    return found.answers[0], found.tables["after_loss"].set_index("measure")
