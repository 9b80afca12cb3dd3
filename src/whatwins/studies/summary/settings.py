from dataclasses import dataclass

from whatwins.studies.shared.settings import StudySettings, session_gap_option


@dataclass(frozen=True)
class SummarySettings(StudySettings):
    """Who and what is in the games: players, clocks, ratings over time, sessions and endings.

    For a contest table, what `ranking` gives, without its predictions.

    Returns
    -------
    Result
        With the tables `players`, `player_time_controls`, `ratings`, `time_controls`, `endings`,
        `results`, `gaps` and `session_lengths`.

    Examples
    --------
    On the command line: ``whatwins summary games.pgn --speed bullet``

    >>> summary = whatwins.summary("games.pgn")
    >>> int(summary.tables["results"]["games"].sum()) == summary.games
    True
    """

    takes_contests = True

    session_gap: float | str | None = session_gap_option()
