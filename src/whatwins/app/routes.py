"""The app's addresses, and what answers each. They are no part of the public interface."""

from importlib.resources import files
from pathlib import PurePath

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from whatwins.app import kept, pages
from whatwins.app.address import PAGES, Address
from whatwins.app.jobs import Job
from whatwins.app.workshop import DEMO, GIVEN, Workshop
from whatwins.errors import UsageError, WhatwinsError, sentence_of
from whatwins.render.page import ASSETS
from whatwins.render.vega import vega_script
from whatwins.sources.resolve import account_on
from whatwins.studies.explorer.study import Explorer
from whatwins.studies.player.settings import time_zones

_SECONDS_BETWEEN_REPORTS = 0.4
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}
_ASSETS = {
    one.name: one
    for folder in (ASSETS, files("whatwins.app") / "assets")
    for one in folder.iterdir()
    if PurePath(one.name).suffix in _MEDIA_TYPES
}


def make_routes(workshop: Workshop, token: str) -> Starlette:
    routes = [
        Route("/", _first_page),
        Route("/start", _start_page),
        Route("/open", _open),
        Route("/files", _upload, methods=["POST"]),
        Route("/forget", _forget, methods=["POST"]),
        Route("/games/{source}/", _page),
        Route("/games/{source}/{page}", _page),
        Route("/games/{source}/{page}/saved", _saved),
        Route("/jobs/{number:int}", _job),
        Route("/jobs/{number:int}/cancel", _cancel, methods=["POST"]),
        Route("/jobs/{number:int}/again", _again, methods=["POST"]),
        Route("/jobs/{number:int}/engine", _engine),
        Route("/assets/{token}/{name}", _asset),
    ]
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys((WhatwinsError, OSError), _refused))
    app.state.workshop, app.state.token = workshop, token
    return app


def _refused(request: Request, error: Exception) -> Response:
    assert isinstance(error, WhatwinsError | OSError)
    return PlainTextResponse(sentence_of(error), 400)


def _workshop(request: Request) -> Workshop:
    return request.app.state.workshop


def _address(request: Request) -> Address:
    source, page = request.path_params["source"], request.path_params.get("page", "")
    if page and page not in PAGES:
        raise HTTPException(404)
    return Address.of(request.app.state.token, source, page, request.query_params.multi_items())


def _html(text: str, status: int = 200) -> Response:
    return HTMLResponse(text.encode(errors="replace"), status)


def _first_page(request: Request) -> Response:
    if _workshop(request).given:
        address = Address(request.app.state.token, GIVEN)
        return _html(pages.as_html(pages.shown_at(_workshop(request), address)))
    return _start_page(request)


def _start_page(request: Request, error: str = "") -> Response:
    workshop = _workshop(request)
    listed = ([kept.Kept(GIVEN)] if workshop.given else []) + kept.earlier()
    text = pages.templates.get_template("start.html").render(
        token=request.app.state.token,
        earlier=[(workshop.title(one.source), one) for one in listed],
        typed=request.query_params,
        error=error,
        most_megabytes=kept.MOST_MEGABYTES,
        too_large=kept.TOO_LARGE,
    )
    return _html(text, 400 if error else 200)


def _open(request: Request) -> Response:
    """An account is opened afresh, which fetches its new games."""
    typed, workshop = request.query_params, _workshop(request)
    try:
        source = typed.get("source") or account_on(typed.get("site", ""), typed.get("name", "")).name
    except UsageError as error:
        return _start_page(request, str(error))
    if source not in (GIVEN, DEMO):
        workshop.open_afresh(source)
    # A browser may know a zone that this machine does not.
    zone = typed.get("timezone") if typed.get("timezone") in {*time_zones()} - {"UTC"} else None
    address = Address(request.app.state.token, source).with_options(
        max_games=typed.get("max_games"), timezone=zone
    )
    return RedirectResponse(str(address), 303)


async def _upload(request: Request) -> Response:
    declared = request.headers.get("content-length", "")
    kept.require_small_enough(int(declared) if declared.isdecimal() else 0)
    try:
        return PlainTextResponse(await kept.keep_file(request.query_params.get("name", ""), request.stream()))
    except ClientDisconnect:
        return Response(status_code=400)


def _forget(request: Request) -> Response:
    source = request.query_params.get("source", "")
    if ":" in source:
        kept.forget(source)
        _workshop(request).open_afresh(source)
    return RedirectResponse(f"/start?token={request.app.state.token}", 303)


def _page(request: Request) -> Response:
    return _html(pages.as_html(pages.shown_at(_workshop(request), _address(request))))


def _saved(request: Request) -> Response:
    address = _address(request)
    if address.page == "explore":
        raise HTTPException(404)
    name, content = pages.saved_file(_workshop(request), address)
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")


def _numbered_job(request: Request) -> Job | None:
    """None once another has taken its place, which a page is told by an empty answer."""
    return _workshop(request).jobs.numbered(request.path_params["number"])


def _engine(request: Request) -> Response:
    """By its job and not its filters, or a late question would bring back an explorer that was replaced."""
    job, typed = _numbered_job(request), request.query_params
    if not job or not isinstance(job.outcome, Explorer):
        return Response(status_code=204)
    return JSONResponse(
        pages.engine_column(_workshop(request), job.outcome, typed.get("line", ""), typed.get("start"))
    )


def _job(request: Request) -> Response:
    if job := _numbered_job(request):
        seen = request.query_params.get("version", "")
        status = job.wait(_SECONDS_BETWEEN_REPORTS, int(seen) if seen.isdecimal() else 0)
        if _numbered_job(request):  # If it was replaced meanwhile, its page must not start it again.
            progress = pages.templates.get_template("progress.html").render(job=job)
            return JSONResponse({"version": status.version, "progress": progress})
    return Response(status_code=204)


def _cancel(request: Request) -> Response:
    if job := _numbered_job(request):
        job.cancel()
    return Response(status_code=204)


def _again(request: Request) -> Response:
    _workshop(request).jobs.forget(lambda _, job: job.number == request.path_params["number"])
    return Response(status_code=204)


def _asset(request: Request) -> Response:
    name = request.path_params["name"]
    if name != "vega.js" and name not in _ASSETS:
        raise HTTPException(404)
    text = vega_script() if name == "vega.js" else _ASSETS[name].read_text(encoding="utf-8")
    # The token is in the address, so a later release is never given an earlier one's.
    headers = {"Cache-Control": "private, max-age=86400"}
    return Response(text, headers=headers, media_type=_MEDIA_TYPES[PurePath(name).suffix])
