"""How often `player` finds a planted weak opening, and how often it names one that is not there."""

import sys
from dataclasses import replace

import pandas as pd

from benchmarks.measure import arguments
from tests.one_player import OPENINGS, Traits, as_history, play, tables_of

RESTLESS = Traits(form=70, drift=4, misrating=75, rematches=0.4)
WORLDS = {
    "constant": Traits(),
    "form": Traits(form=70),
    "form, drift, rematches": RESTLESS,
    "the same, an opening for each session": replace(RESTLESS, habit=0.7),
    "the same, stops when losing": replace(RESTLESS, stop_after_loss=0.26, stop_after_win=0.12),
    "the same, gains 600 Elo as openings change": replace(RESTLESS, growth=600, eras=True),
}
FOUND_AT_LEAST, NAMED_AT_MOST = 0.9, 0.1


def extremes(played: pd.DataFrame, named: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    tables = tables_of(as_history(played, named=named))
    return tables["leaks"], tables["strengths"]


def trial(traits: Traits, games: int, seed: int) -> dict[str, float]:
    """Odd seeds have no opening names, and each opening takes its turn as the weak one."""
    named, weak = seed % 2 == 0, list(OPENINGS)[seed // 2 % len(OPENINGS)]
    leaks, strengths = extremes(play(traits, games, seed), named)
    outcome = {
        "none planted: a leak": len(leaks) > 0,
        "a leak or a strength": len(leaks) + len(strengths) > 0,
    }
    played = play(replace(traits, weak_opening=weak), games, 1_000_000 + seed)
    leaks, _ = extremes(played, named)
    colour, line = OPENINGS[weak]
    outcome["planted: first leak"] = False
    if len(leaks):
        first = leaks.iloc[0]
        moves = " ".join(word for word in first["name"].split() if not word[0].isdigit())
        same_games = (first["colour"], first["games"]) == (colour, (played["opening"] == weak).sum())
        if same_games and (first["name"] == weak or line.startswith(moves)):
            outcome |= {"planted: first leak": True, "its Elo": first["elo"], "unshrunk": first["raw_elo"]}
    return outcome


def main() -> None:
    quick = arguments(__doc__).parse_args().quick
    seeds, games = (2, 3_000) if quick else (100, 12_000)
    table = pd.DataFrame(
        {
            name: pd.DataFrame([trial(traits, games, 1000 * number + seed) for seed in range(seeds)])
            .astype(float)
            .mean()
            for number, (name, traits) in enumerate(WORLDS.items())
        }
    ).T
    print(f"{seeds} seeds of {games:,} games; the planted opening is 90 Elo weaker")
    print(table.to_string(float_format="{:.2f}".format))
    missed = (table["planted: first leak"] < FOUND_AT_LEAST) | (table["a leak or a strength"] > NAMED_AT_MOST)
    if missed.any() and not quick:
        sys.exit(f"Missed the target: {', '.join(table.index[missed])}")


if __name__ == "__main__":
    main()
