"""The ranking: its predictions beside three peers', its scale, and its intervals in simulations."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import whatwins
from benchmarks.measure import SHARED_DATA, cpu_seconds, run_parts
from tests.simulated_rankings import WORLDS, held_to_the_truth
from whatwins.api.loading import open_selection
from whatwins.games.meetings import HOME, read_meetings
from whatwins.stats.elo import LOG_ODDS_PER_ELO
from whatwins.stats.tracking import tuned_settings

_BABOONS = {"winner": "Winner", "loser": "Loser", "time": "Date"}
TABLES = {
    "baboons.csv": _BABOONS,
    "baboons-group-1.csv.zst": _BABOONS,
    "tennis-atp.csv.zst": {"winner": "winner_name", "loser": "loser_name", "time": "tourney_date,round"},
    "football.csv.zst": {"sides": "home_team,away_team", "scores": "home_score,away_score", "time": "date"}
    | {"home": "home_team", "neutral": "neutral"},
}
_EARLIER_SHARE = 0.7
_MOST_TRIES = 20


def peers(quick: bool) -> Iterator[str]:
    """On the last 30% of each table. Our time is the whole study's; a peer's leaves out its tuning."""
    from benchmarks.ranking_peers import PEERS, Contest, foretell, log_loss, tuned

    print("| Table | System | Log loss | CPU s | Tuning, CPU s | Settings |")
    for name, flags in list(TABLES.items())[: 1 if quick else None]:
        path, flags = SHARED_DATA / "contests" / name, flags | ({"max_games": 600} if quick else {})
        with open_selection([path], flags, contests=True) as selection:
            meetings = read_meetings(selection)
        days = (meetings.rows["started_at"] - meetings.rows["started_at"].min()).dt.days.tolist()
        at_home = (meetings.covariates.get(HOME, pd.Series(0, range(len(days)))) > 0).tolist()
        first, second = meetings.sides.astype(str).T.tolist()
        contests = list(map(Contest, first, second, meetings.score.tolist(), days, at_home))
        known = int(_EARLIER_SHARE * len(contests))
        earlier, later = contests[:known], contests[known:]

        whatwins.ranking(path, **flags)  # to compile
        result, own_seconds = cpu_seconds(partial(whatwins.ranking, path, **flags))
        own_loss = log_loss(result.tables["predictions"]["chance"].to_numpy()[known:], later)
        print(f"| {name} | whatwins | {own_loss:.4f} | {own_seconds:.1f} | | |", flush=True)
        # A peer's search starts from our settings for the same contests, which spares it many tries.
        ours = tuned_settings(meetings.schedule.take(slice(known)), meetings.score[:known])
        for peer in PEERS:
            search = partial(tuned, peer, peer.start(ours, earlier), earlier, 2 if quick else _MOST_TRIES)
            settings, tuning = cpu_seconds(search)
            fitted, fitting = cpu_seconds(partial(peer, settings, earlier))
            chances, foretelling = cpu_seconds(partial(foretell, fitted, later))
            loss, seconds = log_loss(chances, later), fitting + foretelling
            found = ", ".join(f"{setting} {value:.3g}" for setting, value in settings.items())
            print(
                f"| {name} | {peer.name} | {loss:.4f} | {seconds:.1f} | {tuning:.0f} | {found} |", flush=True
            )
            if own_loss > 1.005 * loss or own_seconds > seconds:
                yield f"{name} beside {peer.name}"


def scale(quick: bool) -> Iterator[str]:
    """Upsets, and in brackets those that the Elo formula expects from each side's last rating. No target."""
    print("| Table | Top rating | Gaps to 200 | 200 to 400 | 400 to 800 | Over 800 |")
    for name, flags in list(TABLES.items())[: 1 if quick else None]:
        tables = whatwins.ranking(SHARED_DATA / "contests" / name, **flags).tables
        before = tables["ratings"].groupby("player")["rating"].shift().to_numpy().reshape(-1, 2)
        score = tables["predictions"]["score"].to_numpy()
        lead = pd.Series(np.where(score == 1, 1, -1) * (before[:, 0] - before[:, 1]))[score != 0.5].dropna()
        cells = [
            f"{np.sum(leads < 0):,} ({expit(-leads.abs() * LOG_ODDS_PER_ELO).sum():,.1f}) of {len(leads):,}"
            for _, leads in lead.groupby(pd.cut(lead.abs(), [0, 200, 400, 800, np.inf]), observed=False)
        ]
        print(f"| {name} | {tables['ranking']['rating'][0]:.0f} | {' | '.join(cells)} |", flush=True)
    return iter(())


def coverage(quick: bool) -> Iterator[str]:
    print("| World | Ratings held | Versus held | The first is strongest: foretold | and true |")
    for world in WORLDS:
        seeds = 1 if quick else {"small": 200, "crowd": 10}.get(world, 40)
        held = pd.DataFrame([held_to_the_truth(world, seed) for seed in range(seeds)]).mean()
        print(f"| `{world}` |", *(f"{share:.0%} |" for share in held), flush=True)
        if min(held["ratings"], held["versus"]) < 0.9:
            yield f"coverage in {world}"


if __name__ == "__main__":
    run_parts(__doc__, {"scale": scale, "coverage": coverage, "peers": peers})
