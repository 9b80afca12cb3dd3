"""From what a user types as a SOURCE to the things that can be read."""

import os
import re
from pathlib import Path

from whatwins.errors import UsageError, one_of, suggestion
from whatwins.sources.files.finding import file_sources
from whatwins.sources.source import Source

ACCOUNT_SITES = {"lichess": "Lichess", "chesscom": "Chess.com"}

_SERVICES = ("lichess", "lichess-db", "chesscom")
_OTHER_SPELLINGS = {"lichess.org": "lichess", "chess.com": "chesscom", "lichess_db": "lichess-db"}
_PROFILE = re.compile(
    r"https?://(?:www\.)?(?:(lichess\.org)/@|(chess\.com)/member)/([^/?#]+).*", re.IGNORECASE
)


def resolve(spec: str | os.PathLike[str]) -> list[Source]:
    """The sources that a file, a folder, `-`, an account or a range of dumps stands for."""
    # One letter before a colon is a Windows drive.
    prefixed = isinstance(spec, str) and re.fullmatch(r"\s*([\w.-]{2,}):(.*)", spec, re.DOTALL)
    if not prefixed or os.path.lexists(spec):
        return list(file_sources(spec))
    prefix, rest = prefixed.groups()
    if profile := _PROFILE.fullmatch(prefixed[0].strip()):
        prefix, rest = profile[1] or profile[2], profile[3]
    service = _OTHER_SPELLINGS.get(prefix.lower(), prefix.lower())
    if service in _SERVICES:
        return _web_sources(service, rest)
    if Path(rest).suffix and not rest.startswith("//"):
        return list(file_sources(spec))
    raise UsageError(
        f"{spec} is neither a file nor a known kind of source.{suggestion(prefix, _SERVICES)} "
        "Write lichess:NAME, chesscom:NAME or lichess-db:VARIANT/2021-01..2021-06."
    )


def account_on(service: str, typed: str) -> Source:
    """An account by its name, or by the address of its profile on either site. It is never a file."""
    if profile := _PROFILE.fullmatch(typed.strip()):
        service, typed = _OTHER_SPELLINGS[(profile[1] or profile[2]).lower()], profile[3]
    return _web_sources(one_of("site", service, ACCOUNT_SITES), typed)[0]


def is_online(source: Source) -> bool:
    return source.name.partition(":")[0] in _SERVICES


def _web_sources(service: str, rest: str) -> list[Source]:
    # Imported here so that reading a file does not wait for httpx to load.
    from whatwins.sources.web.chesscom import CHESSCOM, ChesscomAccount
    from whatwins.sources.web.lichess import LICHESS, LichessAccount
    from whatwins.sources.web.lichess_db import dump_months

    if service == "lichess":
        return [LichessAccount(LICHESS.account_name(rest))]
    if service == "chesscom":
        return [ChesscomAccount(CHESSCOM.account_name(rest))]
    return list(dump_months(rest))
