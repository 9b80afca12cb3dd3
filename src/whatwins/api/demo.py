"""`demo` reports on simulated games, and holds each estimate to the truth."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from whatwins.api.outputs import check_page_path, publish
from whatwins.api.public import Seeded, public
from whatwins.api.simulate import simulate
from whatwins.api.studies import command_line, report
from whatwins.options import option, switch

if TYPE_CHECKING:
    import pandas as pd

    from whatwins.result import Answer, Result

DEMO_PLAYERS = tuple(f"player{number}" for number in range(1, 31))

_DEMO_GAMES = 30_000
# Nf3 is best on average, but against best play e3 is. The gaps are wide enough for these few games to show.
_DEMO_LINES = ("Nf3:320:0.4", "Nf3 e5:90:0.15", "e3:290:0.4", "e3 e6:200:0.7", "e4:100:0.15")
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
    check_page_path(output)
    with TemporaryDirectory(prefix="whatwins-demo-") as folder:
        games = Path(folder, "simulated.pgn")
        truth = write_demo_games(games, seed)
        result = with_truth(report(games, player=DEMO_PLAYERS, seed=seed), truth, seed)
    publish(result, output, open)
    return result


def write_demo_games(path: str | PathLike[str], seed: int) -> "pd.DataFrame":
    """Write the games of `DEMO_PLAYERS`, and return what was planted in them."""
    simulated = simulate(
        path,
        games=_DEMO_GAMES,
        players=len(DEMO_PLAYERS),
        shape="histories",
        variant="atomic",
        world="restless",
        form=100,
        momentum=0.2,
        momentum_spread=0.1,
        colour=20,
        line=_DEMO_LINES,
        seed=seed,
    )
    return simulated.tables["truth"]


def with_truth(result: "Result", truth: "pd.DataFrame", seed: int) -> "Result":
    """A report on the demo's games, opening with how its estimates compare with what was planted."""
    truth = _beside_estimates(truth, result.sections)
    momentum = next(section for section in result.sections if section.study == "momentum")
    answer = _answer(truth[truth["model"] != "paper"], momentum.tables["verdict"]["model"][0])
    return replace(
        result,
        title="Demo: what wins these simulated games",
        settings={"seed": seed, "command": command_line("demo", [], {"seed": seed})},
        findings=[
            f"These {_DEMO_GAMES:,} Atomic games are simulated, so the truth is known. {answer.headline}, "
            "leaving aside the model named paper, which these players' good and bad days are meant to "
            "mislead.",
            "About one interval in twenty should miss by chance. Terms that include White's advantage share "
            "their luck, and tend to miss together.",
            "Values within players are averages over good and bad days. These players have such strong ones "
            "that the values read about a tenth below what was planted, and the largest often miss.",
        ],
        answers=[answer],
        tables={"truth": truth, **result.tables},
    )


def _answer(truth: "pd.DataFrame", verdicts_model: str) -> "Answer":
    from whatwins.result import Answer, Figure

    figures = []
    for (study, term), label in _SHOWN_FIRST.items():
        rows = truth[(truth["study"] == study) & (truth["term"] == term)]
        row = rows.iloc[(rows["model"] == verdicts_model).argmax()]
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
    """In Elo, with the value and the interval that each study's findings quote."""
    import pandas as pd

    from whatwins.stats.elo import ELO_PER_LOG_ODDS
    from whatwins.studies.shared.regression.fitting import quoted_table

    estimates = pd.concat(
        quoted_table(section.tables["effects"]).assign(study=section.study)
        for section in sections
        if "effects" in section.tables
    )
    table = estimates.merge(truth[["study", "term", "truth"]], on=["study", "term"]).dropna(subset="estimate")
    shown = table[["study", "model", "term"]].assign(
        true_elo=ELO_PER_LOG_ODDS * table["truth"],
        elo=table["elo"].where(table["wider_elo_lower"].notna(), ELO_PER_LOG_ODDS * table["estimate"]),
    )
    for end in ("lower", "upper"):
        shown[f"elo_{end}"] = table[f"wider_elo_{end}"].fillna(ELO_PER_LOG_ODDS * table[end])
    return shown.assign(holds_truth=shown["true_elo"].between(shown["elo_lower"], shown["elo_upper"]))
