from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from whatwins.api.public import public
from whatwins.api.report import check_page_path, command_line, publish, report
from whatwins.api.running import Seeded
from whatwins.api.simulate import simulate
from whatwins.options import option, switch

if TYPE_CHECKING:
    import pandas as pd

    from whatwins.result import Answer, Result

_GAMES, _PLAYERS = 30_000, 30
# Nf3 is best on average, but against best play e3 is. The gaps are wide enough for these few games to show.
_LINES = ("Nf3:320:0.4", "Nf3 e5:90:0.15", "e3:290:0.4", "e3 e6:200:0.7", "e4:100:0.15")
_SHOWN_FIRST = {
    ("momentum", "mu_beta"): "Having won the last game",
    ("calibration", "white"): "Playing White",
    ("pieces", "queen"): "An extra queen",
}


@public
def demo(
    *,
    output: str | PathLike[str] | None = option(
        "whatwins-demo.html", "FILE.html", "Write the page here. In Python, None writes nothing.", short="-o"
    ),
    open: bool = switch("At a terminal, show the page in the browser."),
    seeded: Seeded,
) -> "Result":
    """A report on simulated games, with the truth beside each estimate. Needs no network.

    Returns
    -------
    Result
        A report whose table `truth` has each estimate beside its true value. Each seed gives other games.

    Examples
    --------
    On the command line: ``whatwins demo``

    >>> "holds_truth" in whatwins.demo(output=None).tables["truth"]
    True
    """
    seed = seeded.seed
    if output is not None:
        check_page_path(Path(output))
    with TemporaryDirectory(prefix="whatwins-demo-") as folder:
        games = Path(folder, "simulated.pgn")
        simulated = simulate(
            games,
            games=_GAMES,
            players=_PLAYERS,
            shape="histories",
            variant="atomic",
            world="restless",
            form=100,
            momentum=0.2,
            momentum_spread=0.1,
            colour=20,
            line=_LINES,
            seed=seed,
        )
        players = [f"player{number}" for number in range(1, _PLAYERS + 1)]
        result = report(games, player=players, seed=seed)
    truth = _beside_estimates(simulated.tables["truth"], result.sections)
    answer = _answer(truth[truth["model"] != "paper"])
    result = replace(
        result,
        title="Demo: what wins these simulated games",
        settings={"seed": seed, "command": command_line("demo", [], {"seed": seed})},
        findings=[
            f"These {_GAMES:,} Atomic games are simulated, so the truth is known. {answer.headline}, leaving "
            "aside the model named paper, which these players' good and bad days are meant to mislead.",
            "About one interval in twenty should miss by chance. Terms that include White's advantage share "
            "their luck, and tend to miss together.",
        ],
        answers=[answer],
        tables={"truth": truth, **result.tables},
    )
    publish(result, output, open)
    return result


def _answer(truth: "pd.DataFrame") -> "Answer":
    from whatwins.result import Answer, Figure

    figures = []
    for (study, term), label in _SHOWN_FIRST.items():
        row = truth[(truth["study"] == study) & (truth["term"] == term)].iloc[0]
        note = f"{row['elo_lower']:+.0f} to {row['elo_upper']:+.0f}; the truth is {row['true_elo']:+.0f}"
        figures.append(Figure(label, f"{row['elo']:+.0f} Elo", note))
    return Answer(
        "Is the planted truth found?",
        f"{truth['holds_truth'].sum()} of {len(truth)} intervals hold it",
        "About one in twenty should miss by chance, and misses tend to come together.",
        tables=("truth",),
        figures=tuple(figures),
        pinned=True,
    )


def _beside_estimates(truth: "pd.DataFrame", sections: Sequence["Result"]) -> "pd.DataFrame":
    """In Elo."""
    import pandas as pd

    from whatwins.stats.elo import ELO_PER_LOG_ODDS

    estimates = pd.concat(
        section.tables["effects"].assign(study=section.study)
        for section in sections
        if "effects" in section.tables
    )
    table = estimates.merge(truth[["study", "term", "truth"]], on=["study", "term"]).dropna(subset="estimate")
    in_elo = ELO_PER_LOG_ODDS * table[["truth", "estimate", "lower", "upper"]]
    return table[["study", "model", "term"]].assign(
        **in_elo.set_axis(["true_elo", "elo", "elo_lower", "elo_upper"], axis=1),
        holds_truth=table["truth"].between(table["lower"], table["upper"]),
    )
