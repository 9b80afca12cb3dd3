"""How we talk to any service: who we say we are, when we try again, and where downloads stay."""

import hashlib
import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote

import httpx
from filelock import FileLock, Timeout
from tenacity import AttemptManager, RetryCallState, Retrying, retry_if_exception_type

from whatwins.errors import DataError, UsageError
from whatwins.folders import downloads_folder
from whatwins.progress import sleep
from whatwins.sources.json.games import read_records
from whatwins.sources.source import Batch, ReadOptions
from whatwins.version import __version__

log = logging.getLogger("whatwins")

MAX_FAILURES = 5  # in a row, with nothing received between them
MAX_PAUSE = 900
GIVE_A_CONTACT = "Set WHATWINS_CONTACT to your email address, which it asks of programs."
ACCOUNT_NAME = re.compile(r"[A-Za-z0-9_-]{1,50}")


class Unreachable(DataError):
    """The service did not answer, however often we asked."""


class NoHistory(DataError):
    """The account is unknown, closed or without games; other accounts can still be fetched."""


class TryAgain(Exception):
    """A fault that may pass. `pause` is the least number of seconds to wait."""

    def __init__(self, reason: str, pause: float = 0) -> None:
        super().__init__(reason)
        self.pause = pause


@dataclass(frozen=True)
class Service:
    """`pause_after_429` is in seconds, and doubles while the refusals last."""

    title: str
    key: str
    default_url: str
    pause_after_429: float = 60

    @property
    def url(self) -> str:
        variable = f"WHATWINS_{self.key.upper().replace('-', '_')}_URL"
        url = os.environ.get(variable, "").strip() or self.default_url
        if not re.match(r"https?://[^/\s]", url, re.IGNORECASE):
            raise UsageError(f"{variable} must be an address that starts with http:// or https://.")
        return url.rstrip("/")

    @property
    def folder(self) -> Path:
        """Where its downloads stay. What a mirror served never passes for the real thing."""
        mirror = "" if self.url == self.default_url else hashlib.sha256(self.url.encode()).hexdigest()[:8]
        return downloads_folder() / f"{self.key}-{mirror}".rstrip("-")

    def account_name(self, typed: str) -> str:
        """The name without what people put around it. It is then safe in a URL and in a path."""
        name = typed.strip().removeprefix("@")
        if not ACCOUNT_NAME.fullmatch(name):
            raise UsageError(
                f"{typed!r} is not a {self.title} name, which has only letters, digits, - and _. "
                f"Write one source for each player, as in {self.key}:NAME."
            )
        return name

    def read_from_cache(self, account: str) -> str:
        source = f"{self.key}:{account}"
        return f"{self.title} is not answering: {source} was read from the cache, without newer games."

    @contextmanager
    def connect(self, headers: dict[str, str] | None = None) -> Iterator["Connection"]:
        contact = quote(os.environ.get("WHATWINS_CONTACT", "").strip(), safe="@+:/ ")
        agent = f"whatwins/{__version__} (game statistics{'; contact: ' + contact if contact else ''})"
        try:
            client = httpx.Client(
                headers={"User-Agent": agent, **(headers or {})},
                timeout=httpx.Timeout(90, connect=15),
                follow_redirects=True,  # httpx drops Authorization when one leads to another host
            )
        except ImportError:
            raise UsageError(
                "ALL_PROXY, HTTPS_PROXY or HTTP_PROXY names a SOCKS proxy, which needs one more package: "
                "pip install socksio. Or unset the variable."
            ) from None
        except (ValueError, httpx.InvalidURL):  # Its message would show the proxy's password.
            raise UsageError(
                "ALL_PROXY, HTTPS_PROXY or HTTP_PROXY names a proxy that cannot be used. "
                "Write http://HOST:PORT, or socks5://HOST:PORT for a SOCKS proxy."
            ) from None
        with client:
            yield Connection(self, client)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Sole use of the service and its cache, among all threads and runs that share the cache."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.folder / "lock")
            try:
                held = lock.acquire(timeout=1)
            except Timeout:
                log.info("Waiting for another download from %s to finish.", self.title)
                held = lock.acquire()
            with held:
                yield
        except OSError as error:
            raise DataError(
                f"Cannot keep the download in {self.folder}: {error.strerror or error}. "
                "WHATWINS_DOWNLOADS moves that folder."
            ) from None


@dataclass(frozen=True)
class Account:
    """A player's games on a `service`. They are read newest first, so that `max_games` gives the latest."""

    service: ClassVar[Service]
    account: str
    size: None = None
    fingerprint: None = None

    @property
    def name(self) -> str:
        return f"{self.service.key}:{self.account}"

    def batches(self, games: Iterable[Any], warnings: list[str], options: ReadOptions) -> Iterator[Batch]:
        """`games` are decoded JSON."""
        yield Batch(warnings=warnings)
        yield from read_records(((None, game) for game in games), self.name, options)


@dataclass
class Connection:
    service: Service
    client: httpx.Client
    failures: int = 0
    refusals: int = 0  # those of the failures that were a 429

    def attempts(self) -> Iterator[AttemptManager]:
        """Repeats a `with attempt` block until it ends without a passing fault, or raises Unreachable."""
        passing = (TryAgain, httpx.TransportError, httpx.DecodingError)
        yield from Retrying(retry=retry_if_exception_type(passing), wait=self._pause_or_give_up, sleep=sleep)
        self.note_progress()

    def note_progress(self) -> None:
        """A long download may break any number of times, as long as it gets further."""
        self.failures = self.refusals = 0

    @contextmanager
    def open(self, url: str, method: str = "GET", **request: Any) -> Iterator[httpx.Response]:
        """One attempt, with the body unread. Raises TryAgain when the service is busy or broken."""
        try:
            with self.client.stream(method, url, **request) as response:
                asked = response.headers.get("Retry-After", "")
                pause = int(asked) if asked.isdecimal() else 0
                if response.status_code == 429:
                    ours = self.service.pause_after_429 * 2**self.refusals
                    self.refusals += 1
                    raise TryAgain("too many requests", max(pause, ours))
                if response.is_server_error and response.status_code != 501:
                    raise TryAgain(f"status {response.status_code}", pause)
                yield response
        except (httpx.TooManyRedirects, httpx.InvalidURL) as error:
            raise DataError(f"Cannot ask {self.service.title}: {error}") from None

    def fetch(self, url: str, method: str = "GET", **request: Any) -> httpx.Response:
        """A whole answer, which may still be a refusal such as 404."""
        for attempt in self.attempts():
            with attempt, self.open(url, method, **request) as response:
                response.read()
        return response

    def refusal(self, response: httpx.Response) -> DataError:
        message = f"{self.service.title} refused {response.url.path} with status {response.status_code}."
        return DataError(f"{message} {GIVE_A_CONTACT}" if response.status_code == 403 else message)

    def json_object(self, response: httpx.Response) -> dict[str, Any]:
        if not response.is_success:
            raise self.refusal(response)
        try:
            answer = response.json()
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise DataError(
                f"The answer to {response.url.path} is not {self.service.title}'s JSON. "
                "A proxy or a sign-in page may stand between."
            )
        return answer

    def _pause_or_give_up(self, state: RetryCallState) -> float:
        fault = state.outcome.exception() if state.outcome else None
        pause = max(2**self.failures, getattr(fault, "pause", 0))
        self.failures += 1
        if self.failures >= MAX_FAILURES or pause > MAX_PAUSE:
            raise Unreachable(
                f"{self.service.title} is not answering ({_reason(fault)}). "
                "What has arrived is kept: run the same command later to go on."
            ) from None
        log.info("%s: %s. Trying again in %d s.", self.service.title, _reason(fault), pause)
        return pause


def _reason(fault: BaseException | None) -> str:
    if isinstance(fault, httpx.TimeoutException):
        return "timed out"
    if isinstance(fault, httpx.ProxyError):
        return "the proxy refused"
    if isinstance(fault, (httpx.ConnectError, TryAgain)):
        return str(fault)
    # Other messages of httpx can quote a header, and one header holds the token.
    return "the connection broke"
