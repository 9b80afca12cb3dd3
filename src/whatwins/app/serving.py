"""The public function `serve`, which starts the app and stops it."""

import logging
import os
import secrets
import socket
import threading
import time
import webbrowser
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from whatwins.api.public import READING, Running, SourceName, options_of, public
from whatwins.compiling_ahead import CHART_LIBRARY, RULES, SAMPLER, SCANNER, compiling_ahead
from whatwins.engine.options import engine_option, nodes_option
from whatwins.errors import DataError
from whatwins.games.opening_names import OpeningNameOptions
from whatwins.options import option, switch
from whatwins.sources.tables.options import ContestOptions

LOOPBACK = "127.0.0.1"

log = logging.getLogger("whatwins")


@public
def serve(
    *sources: SourceName,
    port: int = option(0, "N", "The port to listen on; 0 takes any that is free.", limits=(0, 65535)),
    open: bool = switch("Show the app in the browser."),
    engine: str | None = engine_option(
        None, "for a player's page, the explorer and practice, where it is auto by default, and for openings"
    ),
    nodes: int | None = nodes_option(None, "Nodes a position in the engine's first pass."),
    options: Mapping[str, Any] = options_of(OpeningNameOptions, *READING, ContestOptions),
) -> None:
    """Run the app: type a name or drop a file, filter every study, explore any line, and practise.

    It prints its address, which works only on this machine, and runs until Ctrl-C.

    Returns
    -------
    None

    Examples
    --------
    On the command line: ``whatwins serve --open``

    >>> whatwins.serve("games.pgn", open=True)  # doctest: +SKIP
    """
    options = {**options, "engine": engine, "nodes": nodes}
    with suppress(KeyboardInterrupt), running_app(sources, options, port) as (address, server):
        log.info("Open this address in your browser. Ctrl-C stops whatwins.")
        print(address, flush=True)
        if open and not webbrowser.open(address):
            log.info("No browser was found.")
        while server.is_alive():
            time.sleep(0.5)  # Ctrl-C in the middle of a join would make the thread pass for ended.


@contextmanager
def running_app(
    sources: Sequence[SourceName], options: Mapping[str, Any], port: int = 0
) -> Iterator[tuple[str, threading.Thread]]:
    """Gives the address to open, and the server's thread."""
    import uvicorn

    from whatwins.app.guard import Guard
    from whatwins.app.jobs import notices_shown
    from whatwins.app.routes import make_routes
    from whatwins.app.workshop import Workshop

    token = secrets.token_urlsafe(16)
    with (
        _listening(port) as listener,
        compiling_ahead([SCANNER, RULES, SAMPLER, CHART_LIBRARY], Running.from_options(options).jobs),
        notices_shown(),
        closing(Workshop(sources, options)) as workshop,
    ):
        host = f"{LOOPBACK}:{listener.getsockname()[1]}"
        app = Guard(make_routes(workshop, token), host, token)
        # No log of requests, which would show the token.
        config = uvicorn.Config(
            app, log_config=None, access_log=False, lifespan="off", ws="none", timeout_graceful_shutdown=1
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://{host}/?token={token}", thread
        finally:
            workshop.jobs.cancel_all()  # so that no request is left waiting for one
            server.should_exit = True
            thread.join()


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise DataError(
            f"Cannot listen on port {port}: {reason}. Leave out --port to take a free one."
        ) from None
