"""`demo` reports on simulated games, and holds each estimate to the truth."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from whatwins.api.outputs import check_page_path, publish
from whatwins.api.public import Command, Seeded, public
from whatwins.api.simulate import simulate
from whatwins.api.studies import report
from whatwins.compiling_ahead import CHART_LIBRARY, RULES, SAMPLER, SCANNER, compiling_ahead
from whatwins.options import option, switch
from whatwins.text import decimals, joined

if TYPE_CHECKING:
    import pandas as pd

    from whatwins.result import Answer, Result

DEMO_PLAYERS = tuple(f"player{number}" for number in range(1, 31))

_DEMO_GAMES = 30_000
# Nf3 is best on average, but against best play e3 is. The gaps are wide enough for these few games to show.
_DEMO_LINES = ("Nf3:320:0.4", "Nf3 e5:90:0.15", "e3:290:0.4", "e3 e6:200:0.7", "e4:100:0.15")
_SHOWN_FIRST = (("momentum", "mu_beta"), ("calibration", "white"), ("pieces", "queen"))
_PLANTED = {
    "mu_beta": "Having won the last game",
    "tau_beta": "How the last game's effect varies by player",
    "white": "Playing White",
    "rating": "One more point of rating",
}
_WHY_MISSES = (
    "About one in twenty should be missed by chance. Values that include White's advantage tend to be missed "
    "together, and these players' strong good and bad days make moves and pieces read about a tenth too low."
)


@public
def demo(
    *,
    output: str | PathLike[str] | None = option(
        "whatwins-demo.html", "FILE.html", "Write the page here. In Python, None writes nothing.", short="-o"
    ),
    open: bool = switch("At a terminal, show the page in the browser."),
    seeded: Seeded,
    command: Command,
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
    from whatwins.api.provenance import with_provenance

    seed = seeded.seed
    check_page_path(output)
    after_simulating = [SCANNER, RULES, SAMPLER, CHART_LIBRARY] if output else [SCANNER, RULES, SAMPLER]
    with compiling_ahead(after_simulating, None):
        with TemporaryDirectory(prefix="whatwins-demo-") as folder:
            games = Path(folder, "simulated.pgn")
            truth = write_demo_games(games, seed)
            result = with_truth(report(games, player=DEMO_PLAYERS, seed=seed), truth, seed)
        result = with_provenance(result, result.provenance._replace(command=command))
        publish(result, output, open)
    return result


def write_demo_games(path: str | PathLike[str], seed: int) -> "pd.DataFrame":
    """Write the games of `DEMO_PLAYERS`, and return what was planted in them."""
    return simulate(path, **demo_world(), seed=seed).tables["truth"]


def demo_world() -> dict[str, Any]:
    """The options of `simulate`."""
    return {
        "games": _DEMO_GAMES,
        "players": len(DEMO_PLAYERS),
        "shape": "histories",
        "variant": "atomic",
        "world": "restless",
        "form": 100,
        "momentum": 0.2,
        "momentum_spread": 0.1,
        "colour": 20,
        "line": _DEMO_LINES,
    }


def with_truth(result: "Result", truth: "pd.DataFrame", seed: int) -> "Result":
    """A report on the demo's games, opening with how its estimates compare with what was planted."""
    table = _beside_estimates(truth, result.sections)
    counted = table[table["model"] != "paper"]
    momentum = next(section for section in result.sections if section.study == "momentum")
    # Of momentum's models, the cards give only that of the verdict.
    on_cards = counted[counted["model"].isna() | (counted["model"] == momentum.tables["verdict"]["model"][0])]
    answers = [_introduction(), _outcome(counted, on_cards)]
    return replace(
        result,
        title="Demo: what wins these simulated games",
        settings={"seed": seed},
        findings=[joined(f"{answer.headline}.", answer.detail, answer.warning) for answer in answers],
        answers=answers,
        tables={"truth": table, **result.tables},
        sections=[_with_misses_marked(section, on_cards) for section in result.sections],
    )


def _introduction() -> "Answer":
    from whatwins.result import Answer

    return Answer(
        "What is this?",
        "whatwins measures what wins games",
        "Give it your chess games, or a whole site's, and it says what an opening, a piece or the last "
        f"result is worth. This demo tests it on {_DEMO_GAMES:,} made-up games of Atomic, a variant of "
        "chess. Advantages were planted in them: for White, for some first moves, for each piece, and for "
        "having just won. whatwins saw only the games, and measured each in Elo, the unit of chess ratings.",
        pinned=True,
        brief=f"Here it looks for advantages that were planted in {_DEMO_GAMES:,} made-up games.",
    )


def _outcome(counted: "pd.DataFrame", on_cards: "pd.DataFrame") -> "Answer":
    from whatwins.result import Answer, Figure

    figures = []
    rows = {(row["study"], row["term"]): row for row in on_cards.to_dict("records")}
    for study, term in _SHOWN_FIRST:
        row = rows[study, term]
        planted, elo, lower, upper = (
            format(row[name], _number_format(row)) for name in ("true_elo", "elo", "elo_lower", "elo_upper")
        )
        note = f"planted {planted} Elo; measured {elo}, range {lower} to {upper}"
        figures.append(Figure(_PLANTED.get(term, row["planted"]), row["outcome"], note))
    missed = list(counted["planted"][~counted["holds_truth"]])
    found = f"It found {len(counted) - len(missed)} of the {len(counted)} planted values"
    return Answer(
        "Did it find what was planted?",
        f"{found}, and missed {len(missed)}" if missed else found,
        f"A value is found if it lies in the range that was measured, the 95% interval. {_WHY_MISSES}",
        warning=f"Missed: {'; '.join(missed)}." if missed else "",
        tables=("truth",),
        figures=tuple(figures),
        pinned=True,
    )


def _with_misses_marked(section: "Result", on_cards: "pd.DataFrame") -> "Result":
    """A study's first answer gives its estimates, and must not pass for right where they are not."""
    missed = on_cards[(on_cards["study"] == section.study) & ~on_cards["holds_truth"]]
    if missed.empty:
        return section
    truths = [
        f"{row['planted']} was planted at {row['true_elo']:{_number_format(row)}} Elo, outside its interval"
        for row in missed.to_dict("records")
    ]
    first, *others = section.answers
    warning = joined(f"Missed: {'; '.join(truths)}.", first.warning)
    return replace(section, answers=[replace(first, warning=warning), *others])


def _number_format(row: Mapping[Any, Any]) -> str:
    """With enough decimals that a narrow miss does not read as a hit."""
    ends = (row["elo_lower"], row["elo_upper"])
    digits = decimals(*ends)
    while digits < 3 and round(row["true_elo"], digits) in (round(end, digits) for end in ends):
        digits += 1
    return f"+z.{digits}f"


def _planted(row: Mapping[Any, Any]) -> str:
    if row["study"] == "momentum":
        aside = ", not counted" if row["model"] == "paper" else ""
        return f"{_PLANTED[row['term']]} ({row['model']} model{aside})"
    if row["term"] not in _PLANTED:
        return f"Opening with {row['san']}" if row["study"] == "openings" else f"An extra {row['term']}"
    beside = {"openings": " with the same first move", "pieces": " with equal pieces"}
    return _PLANTED[row["term"]] + beside.get(row["study"], "")


def _beside_estimates(truth: "pd.DataFrame", sections: Sequence["Result"]) -> "pd.DataFrame":
    """In Elo, with the value and the interval that each study's findings quote."""
    import pandas as pd

    from whatwins.render.view import MISSED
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
    holds = shown["true_elo"].between(shown["elo_lower"], shown["elo_upper"])
    return shown.assign(
        holds_truth=holds,
        planted=[_planted(row) for row in table.to_dict("records")],
        outcome=holds.map({True: "Found", False: MISSED}),
    )
