"""Lets a request through only if it is from the user's own pages, and has the token."""

from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_USE_THE_ADDRESS = "Paste the address that whatwins serve printed, whole, into your browser's address bar."
_HEADERS = {
    # The chart library compiles its expressions, and styles its charts in place.
    "Content-Security-Policy": "default-src 'none'; script-src 'self' 'unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; img-src data: blob:; connect-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """The token is in every address and in no cookie, which a browser would send to every port here."""

    def __init__(self, app: ASGIApp, host: str, token: str) -> None:
        self._app, self._token = app, token
        self._host = host.removesuffix(":80")  # as browsers write it

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(Request(scope))
        answer = PlainTextResponse(f"{refusal} {_USE_THE_ADDRESS}", 403) if refusal else self._app
        await answer(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> str:
        headers, origin = request.headers, f"http://{self._host}"
        # Another site can point a name of its own at this machine.
        if headers.get("host") != self._host:
            return f"whatwins answers only as {self._host}."
        is_from_here = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        if not is_from_here or headers.get("origin", origin) != origin:
            return "whatwins refuses requests that come from other sites."
        # Scripts import each other by relative addresses, which keep a path and lose a query.
        folder, _, rest = request.scope["path"].removeprefix("/").partition("/")
        given = rest.partition("/")[0] if folder == "assets" else request.query_params.get("token", "")
        if not compare_digest(given.encode(errors="replace"), self._token.encode()):
            return "This address lacks the right token, which is new each time whatwins starts."
        return ""
