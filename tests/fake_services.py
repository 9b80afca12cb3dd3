"""Servers on loopback that behave as Lichess, its database, Chess.com and GitHub do, faults included."""

import hashlib
import json
import re
import struct
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pyarrow as pa

from whatwins.sources.web import service

STOCK_AGENT = re.compile("python-|aiohttp|curl|wget|^$", re.IGNORECASE)
START = 1_700_000_000_000


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes


@dataclass
class Answer:
    """The connection drops after `cut` bytes. `framing` is `length`, `chunked` or `close`."""

    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    framing: str = "length"
    cut: int | None = None


def as_json(value, **more):
    return Answer(body=json.dumps(value).encode(), **more)


class FakeService:
    """`faults` maps part of a path to what goes wrong with the next requests for it: each entry is
    an Answer to give instead, or fields of the true Answer to change."""

    def __init__(self):
        self.requests, self.faults, self.pauses = [], {}, []
        self.sent = 0
        self.url = None

    def respond(self, request):
        self.requests.append(request)
        for part, faults in self.faults.items():
            if part in f"{request.method} {request.path}" and faults:
                fault = faults.pop(0)
                return fault if isinstance(fault, Answer) else Answer(**vars(self.answer(request)) | fault)
        return self.answer(request)

    def asked(self, part):
        return [request for request in self.requests if part in f"{request.method} {request.path}"]

    @contextmanager
    def serving(self):
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.service = self
        self.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield self
        finally:
            server.shutdown()
            server.server_close()

    @contextmanager
    def standing_in(self, monkeypatch, downloads):
        with self.serving():
            monkeypatch.setenv(self.variable, self.url)
            monkeypatch.setenv("WHATWINS_DOWNLOADS", str(downloads))
            monkeypatch.setattr(service, "sleep", self.pauses.append)
            yield self


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        address = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, address.path, dict(parse_qsl(address.query)), self.headers, body)
        answer = self.server.service.respond(request)
        self.send_response(answer.status)
        framing = {
            "length": {"Content-Length": len(answer.body)},
            "chunked": {"Transfer-Encoding": "chunked"},
            "close": {"Connection": "close"},
        }
        for name, value in (answer.headers | framing[answer.framing]).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "HEAD":
            return
        body = answer.body[: answer.cut]
        if answer.framing == "chunked":
            body = b"%x\r\n%b\r\n" % (len(body), body) if body else b""
            if answer.cut is None:
                body += b"0\r\n\r\n"
        self.close_connection |= answer.cut is not None
        self.server.service.sent += len(body)
        try:
            self.wfile.write(body)
        except ConnectionError:
            self.close_connection = True

    do_HEAD = do_POST = do_GET

    def log_message(self, *_):
        pass


def lichess_game(number, white="Ada", black="Bo", **changes):
    return {
        "id": f"g{number:07d}",
        "rated": True,
        "variant": "standard",
        "speed": "bullet",
        "perf": "bullet",
        "createdAt": START + number * 3_600_123,
        "status": "mate",
        "players": {
            "white": {"user": {"name": white, "id": white.lower()}, "rating": 1500, "ratingDiff": 6},
            "black": {"user": {"name": black, "id": black.lower()}, "rating": 1510, "ratingDiff": -6},
        },
        "winner": "white",
        "moves": "e4 e5 Qh5 Nc6 Bc4 Nf6 Qxf7#",
        "clock": {"initial": 60, "increment": 0, "totalTime": 60},
    } | changes


class FakeLichess(FakeService):
    variable = "WHATWINS_LICHESS_URL"

    def __init__(self, games=()):
        super().__init__()
        self.games, self.closed, self.idle = list(games), set(), set()
        self.games_sent = 0
        self.early_ends = []  # the next streams end cleanly after so many games

    def answer(self, request):
        name = request.path.rsplit("/", 1)[1].lower()
        own = [
            game for game in self.games if name in (side["user"]["id"] for side in game["players"].values())
        ]
        exists = own or name in self.idle
        if request.path.startswith("/api/user/"):
            if name in self.closed:
                return as_json({"id": name, "disabled": True})
            return as_json({"id": name}) if exists else as_json({"error": "Not found"}, status=404)
        if request.path == "/api/games/export/_ids":
            return self._stream(
                [game for game in self.games if game["id"] in request.body.decode().split(",")], request
            )
        if not exists or name in self.closed or STOCK_AGENT.search(request.headers.get("User-Agent", "")):
            return Answer(404, b"<html>Not found</html>")
        query = request.query
        since, until = int(query.get("since", 1356998400070)), int(query.get("until", 10**14))
        if request.headers["Accept"] != "application/x-ndjson" or since < 1356998400070:
            return Answer(400)
        games = [
            game
            for game in sorted(
                own, key=lambda game: game["createdAt"], reverse=query.get("sort") != "dateAsc"
            )
            if since <= game["createdAt"] < until and (game["status"] != "started" or "ongoing" in query)
        ]
        return self._stream(games[: int(query.get("max", len(games)))], request)

    def _stream(self, games, request):
        details = {"clocks": "clocks", "evals": "analysis", "opening": "opening"}
        unasked = [key for flag, key in details.items() if request.query.get(flag) != "true"]
        games = [{key: game[key] for key in game if key not in unasked} for game in games]
        games = games[: self.early_ends.pop(0) if self.early_ends else None]
        self.games_sent += len(games)
        return Answer(body=b"".join(json.dumps(game).encode() + b"\n" for game in games), framing="chunked")


def pzstd(text, frame=20_000):
    """Frames cut in the middle of games, each after a skippable one that gives its size."""
    frames = [pa.compress(text[at : at + frame], "zstd", asbytes=True) for at in range(0, len(text), frame)]
    return b"".join(struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame for frame in frames)


def dump(month, games):
    template = (
        '[Event "Rated Bullet game"]\n[Site "https://lichess.org/{id}"]\n[White "w{n}"]\n[Black "b{n}"]\n'
        '[Result "1-0"]\n[UTCDate "{date}.02"]\n[UTCTime "10:00:00"]\n[WhiteElo "1500"]\n[BlackElo "1500"]\n'
        '[TimeControl "60+0"]\n[Variant "King of the Hill"]\n\n1. e4 e5 1-0\n\n'
    )
    ids = (hashlib.sha256(f"{month}{n}".encode()).hexdigest()[:8] for n in range(games))
    text = "".join(template.format(id=id_, n=n, date=month.replace("-", ".")) for n, id_ in enumerate(ids))
    return pzstd(text.encode())


class FakeDatabase(FakeService):
    variable = "WHATWINS_LICHESS_DB_URL"

    def __init__(self, months):
        super().__init__()
        self.files = {f"lichess_db_kingOfTheHill_rated_{month}.pgn.zst": months[month] for month in months}
        self.checksums = {name: hashlib.sha256(file).hexdigest() for name, file in self.files.items()}
        self.takes_ranges = True

    def answer(self, request):
        _, folder, name = request.path.split("/")
        if folder != "kingOfTheHill":
            return Answer(404)
        if name == "list.txt":
            urls = [f"{self.url}/elsewhere/{name}" for name in sorted(self.files, reverse=True)]
            return Answer(body="\n".join(urls).encode())
        if name == "sha256sums.txt":
            return Answer(body="".join(f"{sum_}  {name}\n" for name, sum_ in self.checksums.items()).encode())
        file = self.files[name]
        if not (self.takes_ranges and request.headers["Range"]):
            return Answer(body=file)
        start = int(re.fullmatch(r"bytes=(\d+)-", request.headers["Range"])[1])
        if start >= len(file):
            return Answer(416)
        return Answer(206, file[start:], {"Content-Range": f"bytes {start}-{len(file) - 1}/{len(file)}"})


def chesscom_game(number, month="2023-01", white=("Ada", 1200), black=("Bo", 1190), result="1-0", **changes):
    """The ratings are those after the game."""
    url = f"https://www.chess.com/game/live/{number}"
    clock = changes.get("time_control", "180")
    tags = {
        "Event": "Live Chess",
        "Site": "Chess.com",
        "White": white[0],
        "Black": black[0],
        "Result": result,
        "UTCDate": f"{month.replace('-', '.')}.01",
        "UTCTime": f"{number // 60 % 24:02d}:{number % 60:02d}:07",
        "WhiteElo": white[1],
        "BlackElo": black[1],
        "TimeControl": clock,
        "Link": url,
    }
    endings = {"1-0": ("win", "resigned"), "0-1": ("timeout", "win"), "1/2-1/2": ("agreed", "agreed")}[result]
    moves = f"1. e4 {{[%clk 0:02:59.9]}} 1... e5 {{[%clk 0:02:58]}} {result}"
    return {
        "url": url,
        "pgn": "".join(f'[{name} "{value}"]\n' for name, value in tags.items()) + f"\n{moves}\n",
        "time_control": clock,
        "rated": True,
        "time_class": "blitz",
        "rules": "chess",
        "white": {"username": white[0], "rating": white[1], "result": endings[0]},
        "black": {"username": black[0], "rating": black[1], "result": endings[1]},
    } | changes


class FakeChesscom(FakeService):
    variable = "WHATWINS_CHESSCOM_URL"

    def __init__(self, months):
        super().__init__()
        self.months, self.account, self.status, self.former_name = months, "ada", "basic", None

    def answer(self, request):
        if STOCK_AGENT.search(request.headers.get("User-Agent", "")):
            return Answer(403, b"<html>Forbidden</html>")
        name, _, rest = request.path.removeprefix("/pub/player/").partition("/")
        if name == self.former_name:
            return Answer(301, headers={"Location": request.path.replace(name, self.account)})
        if name != self.account:
            return as_json({"code": 0, "message": "User not found."}, status=404)
        if not rest:
            return as_json({"username": name, "status": self.status})
        if rest == "games/archives":
            root = f"{self.url}/elsewhere/{name}/games"
            return as_json(
                {"archives": [f"{root}/{month.replace('-', '/')}" for month in sorted(self.months)]}
            )
        answer = as_json({"games": self.months[rest.removeprefix("games/").replace("/", "-")]})
        answer.headers["ETag"] = f'W/"{hashlib.sha256(answer.body).hexdigest()}"'
        return Answer(304) if request.headers["If-None-Match"] == answer.headers["ETag"] else answer


class FakeOpeningList(FakeService):
    """`rows` are a code, a name and moves. Each goes into the file of its code's letter."""

    variable = "WHATWINS_OPENINGS_URL"

    def __init__(self, rows):
        super().__init__()
        self.files = {f"/{letter}.tsv": b"eco\tname\tpgn\n" for letter in "abcde"}
        for row in rows:
            self.files[f"/{row[0][0].lower()}.tsv"] += "\t".join(row).encode() + b"\n"

    def answer(self, request):
        return Answer(body=self.files[request.path]) if request.path in self.files else Answer(404)
