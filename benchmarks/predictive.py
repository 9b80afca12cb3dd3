"""The whole predictive check, its fit included, beside the `glicko2` package's update alone."""

import glicko2

from benchmarks.cohorts import paper_cohort
from benchmarks.measure import arguments, cpu_seconds
from whatwins.games.histories import History
from whatwins.stats.hierarchical import Sampling
from whatwins.studies.momentum.chess.checks import predictive
from whatwins.studies.momentum.models import Model
from whatwins.studies.momentum.settings import CheckSettings
from whatwins.workers import Workers


def package_updates(history: History, deviation: float) -> None:
    for player in range(len(history.names)):
        rated, own = glicko2.Player(1800, deviation), history.player == player
        for rating, score in zip(
            history.opponent_rating[own].tolist(), history.score[own].tolist(), strict=True
        ):
            rated.update_player([rating], [deviation], [score])


def main() -> None:
    players, draws = (2, 400) if arguments(__doc__).parse_args().quick else (10, 4000)
    history, settings = paper_cohort(players, 2000), CheckSettings(glicko="glickman")

    def check(draws: int) -> int:
        checked = predictive(history, Model("paper"), Sampling(draws), settings, Workers())
        return draws * int(checked.tables["predictive"]["games"].sum())

    check(40)
    games, seconds = cpu_seconds(lambda: check(draws))
    peer_seconds = min(
        cpu_seconds(lambda: package_updates(history, settings.opponent_deviation))[1] for _ in range(3)
    )
    ours, theirs = games / seconds, len(history) / peer_seconds
    print(f"whatwins {ours:14,.0f} games a CPU second ({games:,} games)")
    print(f"glicko2  {theirs:14,.0f} games a CPU second")
    print(f"{ours / theirs:.0f} times the package (target 30)")


if __name__ == "__main__":
    main()
