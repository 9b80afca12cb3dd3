"""PGN to batches of games. One thread scans, so where the text is cut never matters; others replay."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.errors import DataError
from whatwins.games.schema import GAME_SCHEMA
from whatwins.sources.files.decoding import decode_text
from whatwins.sources.files.streams import Content
from whatwins.sources.pgn.columns import (
    GAMES_PER_BATCH,
    PIECE_BYTES,
    SCANNED_NAMES,
    TEXT_BYTES,
    Columns,
    Scanned,
)
from whatwins.sources.pgn.damage import CUTS_MOVES, FIRST_FATAL, MESSAGES, SOUND, STRAY_TEXT
from whatwins.sources.pgn.lexing import PADDING
from whatwins.sources.pgn.limits import MAX_GAME_BYTES
from whatwins.sources.pgn.movetext import NO_RESULT, RESULTS
from whatwins.sources.pgn.scanner import BYTES, CLOSING_RESULT, DAMAGE, DAMAGED_LINE, FULL, LINE, LONG_GAME
from whatwins.sources.source import Batch, Place, Problem, ReadOptions
from whatwins.sources.tags.games import CLOSING_RESULT_TAG, games_from_tags, has_twins
from whatwins.workers import Workers

_SITES = (b"https://lichess.org/", b"Chess.com")
# More stray text than a title or a signature would be.
_MUCH_STRAY_BYTES = 1000
# After this many games, a last one that stops in the middle of a line was cut, not typed.
_GAMES_OF_A_TYPED_FILE = 20
_RESULTS = pa.array(RESULTS)
_MOVE_ERRORS = pa.array([MESSAGES[code] if code in CUTS_MOVES else None for code in range(FIRST_FATAL)])


def read_pgn(content: Content, options: ReadOptions, workers: Workers) -> Iterator[Batch]:
    """`max_games` counts the games met, whether or not they can be kept."""
    scan = _Scan(content, options.max_games, options.start or Place(0, 1))
    yield from workers.map_locally(partial(_batch, content.name, options.headers_only), scan.batches())
    if scan.failure:
        raise scan.failure
    if scan.warnings:
        yield Batch(GAME_SCHEMA.empty_table(), warnings=scan.warnings)


class _Scan:
    """One pass over a stream. A `failure` waits, so that the games before it are still given."""

    def __init__(self, content: Content, max_games: int | None, start: Place) -> None:
        self.warnings: list[str] = []
        self.failure: DataError | None = None
        self._content, self._name = content, content.name
        self._wanted = math.inf if max_games is None else max_games
        self._columns = Columns()
        self._text = np.empty(TEXT_BYTES, np.uint8)
        self._games = self._strays = self._first_stray = self._stray_bytes = 0
        self._previous_has_result = self._is_resumed = start.offset > 0
        self._start = start
        self._place: Place | None = None
        self._bytes_read = 0

    def batches(self) -> Iterator[Scanned]:
        try:
            yield from self._scan()
        except DataError as error:
            self.failure = error
        if self._columns.games:
            yield self._take()
        is_empty = not (self._games or self._is_resumed or self._content.cut)
        if is_empty and self._strays and not self.failure:
            self.failure = DataError(f"{self._name} is not PGN: it holds text, but no game.")
        if is_empty:
            self.warnings.append(f"{self._name} holds no games.")
        if self._strays:
            more = f", as at {self._strays - 1:,} later places" if self._strays > 1 else ""
            warning = f"{self._name}, line {self._first_stray}: {MESSAGES[STRAY_TEXT]}{more}."
            if self._stray_bytes > _MUCH_STRAY_BYTES:
                warning += (
                    f" It is {self._stray_bytes:,} bytes in all. If another format, or UTF-16 and another "
                    "encoding, were joined here, games were left out: name those files apart."
                )
            self.warnings.append(warning)

    def _scan(self) -> Iterator[Scanned]:
        columns, at, line = self._columns, 0, self._start.line
        while (left := self._start.offset - self._bytes_read) and self._read(0, min(left, PIECE_BYTES)):
            pass
        end, is_last = self._refill(0, 0)
        while self._games < self._wanted:
            most = int(min(self._wanted - self._games, GAMES_PER_BATCH))
            reason, at, line = columns.scan(self._text, at, end, is_last, line, most)
            # Stray text and the last game are told of at the end, which a later reading must meet as well.
            self._place = None if is_last else Place(self._bytes_read - (end - at), line)
            if reason == LONG_GAME:
                raise DataError(
                    f"{self._name}, line {line}: a game, or the text before it, is longer than the limit "
                    f"of {MAX_GAME_BYTES >> 20} MiB. The rest of the file was not read."
                )
            if is_last and (reason != FULL or not self._text[at:end].tobytes().strip()):
                self._check_last_game(end)
                return
            if reason == FULL:
                yield self._take_usable()
            else:
                (end, is_last), at = self._refill(at, end), 0

    def _refill(self, at: int, end: int) -> tuple[int, bool]:
        """Move the unscanned text to the front, and add a piece. Gives its end, and whether that is all."""
        self._text[: end - at] = self._text[at:end]
        end -= at
        # A long game is scanned again after each piece, so the pieces grow with it.
        full = min(end + max(PIECE_BYTES, end), TEXT_BYTES - PADDING)
        while end < full and (count := self._read(end, full)):
            end += count
        return end, end < full

    def _read(self, start: int, stop: int) -> int:
        count = self._content.readinto(self._text[start:stop].data)
        self._bytes_read += count
        return count

    def _check_last_game(self, end: int) -> None:
        """A cut plain file, or a cut between zstd frames, shows only as a last game without its result."""
        columns = self._columns
        results, damage = columns.facts[[CLOSING_RESULT, DAMAGE], : columns.games]
        if not columns.games or results[-1] != NO_RESULT:
            return
        earlier = results[:-1][damage[:-1] != STRAY_TEXT]
        is_unlike_others = earlier[-1] != NO_RESULT if len(earlier) else self._previous_has_result
        place = f"{self._name}, line {columns.facts[LINE, columns.games - 1]}"
        if self._content.cut:
            columns.games -= 1
        elif is_unlike_others and damage[-1] != STRAY_TEXT:
            stops_after_a_move = self._text[end - 1] in b"\r\n" and columns.last_moves()
            if stops_after_a_move or self._last_game_may_be_typed():
                self.warnings.append(
                    f"{place}: the last game has no closing result; the file may be truncated."
                )
            else:
                self.warnings.append(
                    f"{place}: the file is truncated within its last game, which was left out."
                )
                columns.games -= 1

    def _last_game_may_be_typed(self) -> bool:
        """People leave out the closing result and the last line break. The sites never do."""
        columns = self._columns
        if self._games + columns.games > _GAMES_OF_A_TYPED_FILE:
            return False
        has_result = columns.last_tag("Result") and columns.facts[DAMAGE, columns.games - 1] == SOUND
        return not columns.last_tag("Site").startswith(_SITES) and bool(columns.last_moves() or has_result)

    def _take(self) -> Scanned:
        scanned = self._columns.take()
        is_stray = scanned.facts[DAMAGE] == STRAY_TEXT
        if is_stray.any():
            self._first_stray = self._first_stray or int(scanned.facts[LINE, is_stray.argmax()])
        self._strays += int(is_stray.sum())
        self._stray_bytes += int(scanned.facts[BYTES, is_stray].sum())
        self._games += int((~is_stray).sum())
        self._previous_has_result = scanned.facts[CLOSING_RESULT, -1] != NO_RESULT
        return replace(scanned, end=None if self._strays else self._place)

    def _take_usable(self) -> Scanned:
        scanned = self._take()
        damage = scanned.facts[DAMAGE]
        if len(damage) == GAMES_PER_BATCH and (damage >= FIRST_FATAL).all():
            raise DataError(
                f"{self._name}, line {scanned.facts[LINE, 0]}: {GAMES_PER_BATCH:,} games in a row cannot be "
                f"read ({MESSAGES[damage[0]]}). The rest of the file was not read."
            )
        return scanned


def _batch(file: str, headers_only: bool, scanned: Scanned) -> Batch:
    facts, damage = scanned.facts, scanned.facts[DAMAGE]
    problems = [
        Problem(file, int(facts[DAMAGED_LINE, row]), MESSAGES[damage[row]], bool(damage[row] >= FIRST_FATAL))
        for row in np.flatnonzero(damage)
        if damage[row] != STRAY_TEXT and (headers_only or damage[row] not in CUTS_MOVES)
    ]
    tags, san = _decoded_tags(scanned), scanned.san
    kept = damage < FIRST_FATAL
    if not kept.all():
        tags, san = {name: values.filter(kept) for name, values in tags.items()}, san.filter(kept)
        facts = facts[:, kept]
    is_cut = np.isin(facts[DAMAGE], CUTS_MOVES)
    known = {"cut_short": pa.array(facts[CLOSING_RESULT] == NO_RESULT)}
    if is_cut.any():
        known["move_error"] = _MOVE_ERRORS.take(facts[DAMAGE])
    batch = games_from_tags(
        tags,
        san,
        file=file,
        lines=np.where(is_cut, facts[DAMAGED_LINE], facts[LINE]),
        known=known,
        headers_only=headers_only,
    )
    problems = sorted(problems + batch.problems, key=lambda problem: problem.line or 0)
    games, warnings = batch.games, []
    if has_twins(games, only_without_moves=True):
        warnings.append(
            f"{file}: games without moves whose tags are all the same count as one. "
            "If they are several, number them in a Round tag."
        )
    return replace(batch, games=games, problems=problems, warnings=warnings, end=scanned.end)


def _decoded_tags(scanned: Scanned) -> dict[str, pa.Array]:
    closing_results = pa.DictionaryArray.from_arrays(scanned.facts[CLOSING_RESULT].astype(np.int32), _RESULTS)
    tags = {name: _decoded(values) for name, values in scanned.tags.items()}
    return tags | scanned.readings | {CLOSING_RESULT_TAG: closing_results}


def _decoded(values: pa.Array) -> pa.Array:
    """Value by value, since files joined from several may change encoding anywhere."""
    if np.frombuffer(values.buffers()[2], np.uint8).max() < 0x80:
        return values.view(pa.string())
    distinct = values.dictionary_encode()
    texts = [value.decode() if value.isascii() else _text(value) for value in distinct.dictionary.to_pylist()]
    return pa.DictionaryArray.from_arrays(distinct.indices, pa.array(texts, pa.string()))


def _text(value: bytes) -> str:
    try:
        text = decode_text(value)
    except DataError:
        # One name in another code page must not stop the file, and the escapes keep names apart.
        return value.decode("ascii", "backslashreplace")
    # A word processor's quotes around the whole value stand for the tag's own.
    return text[1:-1] if text[:1] in "“„”" and text[-1:] in "”“" else text


def main_lines(
    texts: Iterable[str | None] | pa.Array | pa.ChunkedArray,
) -> tuple[dict[str, pa.Array], pa.Array]:
    """The tags and main line of each text: a whole game in PGN, or bare move text. Null stays null."""
    if isinstance(texts, pa.Array | pa.ChunkedArray):
        texts = texts.to_pylist()
    columns, buffer = Columns(), np.empty(TEXT_BYTES, np.uint8)
    parts, given = [], []
    for text in texts:
        given.append(text is not None)
        game = (text or "").lstrip().encode(errors="replace")
        for attempt in (game if game.startswith(b"[") else b'[White ""]\n\n' + game, b'[White ""]'):
            games, end = columns.games, min(len(attempt), TEXT_BYTES - PADDING)
            buffer[:end] = np.frombuffer(attempt, np.uint8, end)
            if columns.scan(buffer, 0, end, True, 1, games + 1)[0] == FULL and columns.games == games:
                parts.append(columns.take())
                games = 0
                columns.scan(buffer, 0, end, True, 1, 1)
            if columns.games > games:
                break
            given[-1] = False
    parts.append(columns.take())
    decoded = [_decoded_tags(part) for part in parts]
    tags = {
        name: pa.concat_arrays(
            [
                one[name].cast(pa.string()) if name in one else pa.nulls(len(part.san), pa.string())
                for one, part in zip(decoded, parts, strict=True)
            ]
        )
        for name in (*SCANNED_NAMES, CLOSING_RESULT_TAG)
        if any(name in one for one in decoded)
    }
    tags |= {name: pa.concat_arrays([part.readings[name] for part in parts]) for name in parts[0].readings}
    san = pa.concat_arrays([part.san for part in parts]).view(pa.string())
    damage = np.concatenate([part.facts[DAMAGE] for part in parts])
    # A word that is no move makes the replay say that the main line stops early.
    is_cut = (damage >= FIRST_FATAL) | np.isin(damage, CUTS_MOVES)
    san = pc.if_else(is_cut, pc.binary_join_element_wise(san, "[damaged]", " "), san)
    return tags, pc.if_else(pa.array(given, pa.bool_()), san, None)
