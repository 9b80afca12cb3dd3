from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from whatwins.api.common import ContestStudyOptions, SourceName, open_selection, several
from whatwins.errors import UsageError
from whatwins.result import Result
from whatwins.sources.files.decoding import decode_text
from whatwins.studies.momentum.checks import CheckSettings
from whatwins.studies.momentum.groups import Cohort, Subset
from whatwins.studies.momentum.settings import MomentumSettings
from whatwins.studies.momentum.study import study

CohortName = str | PathLike[str]

_LARGEST_LIST = 10_000_000


def momentum(
    *sources: SourceName,
    model: str | Sequence[str] | None = None,
    history: int | Sequence[int] | None = None,
    prior: str = "half-normal",
    draws: int = 4000,
    include_drawn: bool = False,
    winner_loser: bool = False,
    on_time: bool = False,
    player_slopes: bool = False,
    cohort: CohortName | Sequence[CohortName] | Mapping[str, Sequence[str]] | None = None,
    compare: str | Sequence[str] | None = None,
    min_games: int | None = None,
    session_gap: float | str | None = None,
    timezone: str = "UTC",
    check: str | Sequence[str] | None = None,
    permutations: int = CheckSettings.permutations,
    predicted_games: int = CheckSettings.predicted_games,
    feed_back_ratings: bool = False,
    opponent_deviation: float = CheckSettings.opponent_deviation,
    glicko: str = CheckSettings.glicko,
    **options: Unpack[ContestStudyOptions],
) -> Result:
    """Winner and loser effects: does the last result change the next one?

    Parameters
    ----------
    *sources
        Stores, files, folders, accounts or data frames.
    model
        One or more of ``paper``, ``session`` and ``adjusted``. By default the first and the last.
    history
        How many earlier results count; 1 by default. Several lengths are fitted apart.
    prior
        Of the scales: ``half-normal`` or ``inverse-gamma``.
    draws
        Posterior draws of each fit.
    include_drawn
        Fit drawn games too, as half a win.
    winner_loser
        Also measure a win and a loss apart, each against a draw.
    on_time
        Also measure wins and losses on time against the others.
    player_slopes
        Also fit colour and rating slopes for each player, and test them on held-out games.
    cohort
        Groups of players to fit apart: rating bands (``1700-1900``, ``2500+``), titles (``GM``) or files
        with a name on each line. Or a mapping from a label to names.
    compare
        Groups of games to fit apart: speeds (``bullet``), time controls (``180+0``), periods (``2021``,
        ``2019..2020-06``), or the ``earlier`` and ``later`` half of each player's games.
    min_games
        Where no player is named and no source has an owner, everyone with this many games is studied:
        by default 100, and in a contest table 1.
    session_gap
        Minutes, or a time such as ``2h``, from one game's start to the next within which a session goes
        on. By default it follows the clock: 5 at 60+0 and 7 at 180+0.
    timezone
        For the table of scores by hour, such as ``Europe/Oslo``.
    check
        ``predictive``, ``permutation`` or both. They test the paper's model if it is among those fitted.
    permutations
        Shuffles to refit.
    predicted_games
        Last games of each player to predict, from as many before them.
    feed_back_ratings
        Predict with the simulated rating in place of the observed rating gap.
    opponent_deviation
        The Glicko-2 deviation assumed for opponents.
    glicko
        Whose Glicko-2 constants: ``lichess`` or ``glickman``.
    **options
        The filters and running options of every study, and the columns of a contest table.

    Returns
    -------
    Result
        With the tables ``effects``, ``comparison`` and ``players``, among others, and each fit's draws as an
        ArviZ object in ``posteriors``.
    """
    settings = MomentumSettings(
        models=several(model) or MomentumSettings.models,
        lengths=several(history) or MomentumSettings.lengths,
        prior=prior,
        draws=draws,
        include_drawn=include_drawn,
        winner_loser=winner_loser,
        on_time=on_time,
        player_slopes=player_slopes,
        cohorts=_cohorts(cohort),
        subsets=tuple(map(Subset.described_by, several(compare))),
        min_games=min_games,
        session_gap=session_gap,
        timezone=timezone,
        check=CheckSettings(
            several(check), permutations, predicted_games, feed_back_ratings, opponent_deviation, glicko
        ),
    )
    with open_selection(
        sources, options, headers_only=not options.get("min_plies"), contests=True
    ) as selection:
        return study(selection, settings)


def _cohorts(given: Any) -> tuple[Cohort, ...]:
    if isinstance(given, Mapping):
        return tuple(Cohort(str(label), names=several(names)) for label, names in given.items())
    return tuple(Cohort.described_by(str(text)) or _cohort_in(Path(text)) for text in several(given))


def _cohort_in(file: Path) -> Cohort:
    if not file.is_file():
        raise UsageError(
            f"--cohort takes a rating band (1700-1900), a title (GM) or a file of names, not {str(file)!r}."
        )
    if file.stat().st_size > _LARGEST_LIST:
        raise UsageError(f"{file} is over {_LARGEST_LIST // 10**6} MB, too large for a list of names.")
    # A spreadsheet quotes a name that holds a comma, and may pad a row with separators.
    lines = decode_text(file.read_bytes(), str(file)).splitlines()
    names = (line.strip(' \t\xa0\ufeff",;') for line in lines)
    return Cohort(file.stem, names=tuple(name for name in names if name and not name.startswith("#")))
