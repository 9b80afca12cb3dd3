"""The errors that a user can mend. Anything else that is raised is a fault of ours."""

from collections.abc import Iterable
from difflib import get_close_matches


class WhatwinsError(Exception):
    """An error whose message is one or two sentences meant for the user."""


class DataError(WhatwinsError):
    """The data cannot be read or written. Exit status 1."""


class NoAnswerError(DataError):
    """The games were read, and cannot answer this question. Only this lets a study or a model be skipped."""


class UsageError(WhatwinsError, ValueError):
    """An argument is wrong whatever the data. Exit status 2."""


def sentence_of(error: WhatwinsError | OSError) -> str:
    """What the user is told, at the terminal and in the app."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror}: {error.filename}"
    return str(error)


def suggestion(mistyped: str, known: Iterable[str]) -> str:
    """' Did you mean X?' when a known name is close, else ''."""
    by_lower_case = {name.lower(): name for name in known}
    close = get_close_matches(mistyped.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[close[0]]}?" if close else ""


def one_of(what: str, given: str, choices: Iterable[str]) -> str:
    """The choice that `given` spells in any letter case, or a UsageError that lists them."""
    choices = list(choices)
    for choice in choices:
        if choice.lower() == str(given).strip().lower():
            return choice
    raise UsageError(
        f"Unknown {what} {given!r}.{suggestion(str(given), choices)} Choose from: {', '.join(choices)}."
    )
