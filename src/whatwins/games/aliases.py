"""The option `--alias`."""

from dataclasses import dataclass
from typing import Any

from whatwins.errors import UsageError
from whatwins.options import Options, option, several

Alias = tuple[str, str]  # a person's name, and another spelling or account of theirs


def _name_and_others(given: Any) -> tuple[str, ...]:
    pair = given.split("=", 1) if isinstance(given, str) else several(given)
    names = tuple(str(name).strip() for side in pair for name in several(side))
    if len(names) < 2 or not all(names):
        raise UsageError(f"--alias takes NAME=OTHER, such as 'Carlsen, Magnus=Carlsen,M'; not {given!r}.")
    return names


@dataclass(frozen=True)
class AliasOptions(Options):
    panel = "Players"

    alias: tuple[Any, ...] = option(
        (),
        "NAME=OTHER",
        "OTHER is the same person as NAME: another spelling, or another account, which keeps its own rating.",
        read=_name_and_others,
        accepts="str | Sequence[str] | Mapping[str, str | Sequence[str]]",
    )

    @property
    def pairs(self) -> tuple[Alias, ...]:
        """A mapping may give a name several others."""
        return tuple((name, other) for name, *others in self.alias for other in others)
