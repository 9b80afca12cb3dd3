"""PGN to batches of games: what the scanner found, replayed, and what is wrong with the file."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.errors import DataError
from whatwins.games.store.records import Problem
from whatwins.sources.files.streams import Content, decode_text
from whatwins.sources.pgn import lexing
from whatwins.sources.pgn.lexing import CUTS_MOVES, FIRST_FATAL, MESSAGES, STRAY_TEXT
from whatwins.sources.pgn.movetext import NO_RESULT, RESULTS
from whatwins.sources.pgn.scanner import BYTES, CLOSING_RESULT, DAMAGE, DAMAGED_LINE, FULL, LINE
from whatwins.sources.pgn.sections import GAMES_PER_BATCH, TEXT_BYTES, Scanned, Scanner, Sections, Stretch
from whatwins.sources.source import Batch, Place, ReadOptions
from whatwins.sources.tags.games import games_from_tags
from whatwins.sources.tags.text_columns import CLOSING_RESULT_TAG
from whatwins.workers import Workers

_SITES = (b"https://lichess.org/", b"Chess.com")
# More stray text than a title or a signature would be.
_MUCH_STRAY_BYTES = 1000
# After this many games, a last one that stops in the middle of a line was cut, not typed.
_GAMES_OF_A_TYPED_FILE = 20
_EMPTY_GAME = b'[White ""]\n\n'
_TO_TIDY = "^[“„”]|\ufeff"  # what `_text` removes from UTF-8
_RESULTS = pa.array(RESULTS)
_MOVE_ERRORS = pa.array([MESSAGES[code] if code in CUTS_MOVES else None for code in range(FIRST_FATAL)])


def read_pgn(content: Content, options: ReadOptions, workers: Workers) -> Iterator[Batch]:
    """`max_games` counts the games met, whether or not they can be kept."""
    scan = _Scan(content, options.start or Place(0), options.memory_bytes)
    # A thread that both unpacked and scanned could not keep even one other busy.
    scanners = Workers(max(workers.one_in(4).jobs, min(workers.jobs, 2)))
    batches = scan.batches(scanners, options.max_games)
    yield from workers.map_locally(lambda found: _batch(content.name, options.headers_only, *found), batches)
    if scan.failure:
        raise scan.failure
    if scan.warnings:
        yield Batch(warnings=scan.warnings)


class _Scan:
    """One pass over a stream. A `failure` waits, so that the games before it are still given."""

    def __init__(self, content: Content, start: Place, memory_bytes: int) -> None:
        self.warnings: list[str] = []
        self.failure: DataError | None = None
        self._content, self._name = content, content.name
        self._sections, self._section_start = Sections(content, start.offset, memory_bytes), start
        self._games = self._strays = self._first_stray = self._stray_bytes = self._unreadable_in_a_row = 0
        self._previous_has_result = self._is_resumed = start.offset > 0

    def batches(self, workers: Workers, max_games: int | None) -> Iterator[tuple[Scanned, Place | None]]:
        """Each with the place where a later reading can start."""
        with closing(self._sections.stretches(workers, max_games)) as stretches:
            for stretch in stretches:
                scanned, end = self._take(stretch)
                if len(scanned.san):
                    # Stray text and the last game are told of at the end, so a later reading must meet them.
                    yield scanned, None if self._strays or stretch.ends_file else end
                if self.failure:
                    break
        self.failure = self.failure or self._sections.failure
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

    def _take(self, stretch: Stretch) -> tuple[Scanned, Place]:
        scanned, start = stretch.scanned, self._section_start
        scanned.facts[[LINE, DAMAGED_LINE]] += start.line
        end = Place(start.offset + stretch.size, start.line + stretch.lines)
        if stretch.ends_section:
            self._section_start = end
        if stretch.ends_file and len(scanned.san) and self._loses_last_game(stretch):
            scanned = scanned.take(np.arange(len(scanned.san) - 1))
        if len(scanned.san):
            self._tally(scanned)
        if stretch.meets_long_game:
            self.failure = DataError(
                f"{self._name}, line {end.line}: a game, or the text before it, is longer than the limit "
                f"of {lexing.MAX_GAME_BYTES >> 20} MiB. The rest of the file was not read."
            )
        return scanned, end

    def _tally(self, scanned: Scanned) -> None:
        facts = scanned.facts
        is_stray = facts[DAMAGE] == STRAY_TEXT
        if is_stray.any():
            self._first_stray = self._first_stray or int(facts[LINE, is_stray.argmax()])
        self._strays += int(is_stray.sum())
        self._stray_bytes += int(facts[BYTES, is_stray].sum())
        self._games += scanned.games
        self._previous_has_result = facts[CLOSING_RESULT, -1] != NO_RESULT
        is_unreadable = facts[DAMAGE] >= FIRST_FATAL
        self._unreadable_in_a_row = self._unreadable_in_a_row + len(is_stray) if is_unreadable.all() else 0
        if self._unreadable_in_a_row >= GAMES_PER_BATCH:
            self.failure = DataError(
                f"{self._name}, line {facts[LINE, 0]}: {GAMES_PER_BATCH:,} games in a row cannot be "
                f"read ({MESSAGES[facts[DAMAGE, 0]]}). The rest of the file was not read."
            )

    def _loses_last_game(self, stretch: Stretch) -> bool:
        """A cut plain file, or a cut between zstd frames, shows only as a last game without its result."""
        scanned = stretch.scanned
        results, damage, lines = scanned.facts[[CLOSING_RESULT, DAMAGE, LINE]]
        if results[-1] != NO_RESULT:
            return False
        if self._content.cut or self._sections.failure:
            return True
        earlier = results[:-1][damage[:-1] != STRAY_TEXT]
        is_unlike_others = earlier[-1] != NO_RESULT if len(earlier) else self._previous_has_result
        if not is_unlike_others or damage[-1] == STRAY_TEXT:
            return False
        place = f"{self._name}, line {lines[-1]}"
        ends_after_moves = stretch.ends_with_line_break and scanned.san[-1].as_py()
        if ends_after_moves or self._last_game_may_be_typed(scanned):
            self.warnings.append(f"{place}: the last game has no closing result; the file may be truncated.")
            return False
        self.warnings.append(f"{place}: the file is truncated within its last game, which was left out.")
        return True

    def _last_game_may_be_typed(self, scanned: Scanned) -> bool:
        """People leave out the closing result and the last line break. The sites never do."""
        if self._is_resumed or self._games + len(scanned.san) > _GAMES_OF_A_TYPED_FILE:
            return False
        has_result = scanned.last_tag("Result") and scanned.facts[DAMAGE, -1] == lexing.SOUND
        return not scanned.last_tag("Site").startswith(_SITES) and bool(scanned.san[-1].as_py() or has_result)


def _batch(file: str, headers_only: bool, scanned: Scanned, end: Place | None) -> Batch:
    facts, damage = scanned.facts, scanned.facts[DAMAGE]
    problems = [
        Problem(file, int(facts[DAMAGED_LINE, row]), MESSAGES[damage[row]], bool(damage[row] >= FIRST_FATAL))
        for row in np.flatnonzero(damage)
        if damage[row] != STRAY_TEXT and (headers_only or damage[row] not in CUTS_MOVES)
    ]
    if (damage >= FIRST_FATAL).any():
        scanned = scanned.take(np.flatnonzero(damage < FIRST_FATAL))
    tags, san, facts = _decoded_tags(scanned), scanned.san, scanned.facts
    is_cut = np.isin(facts[DAMAGE], CUTS_MOVES)
    known = {"cut_short": pa.array(facts[CLOSING_RESULT] == NO_RESULT)}
    if is_cut.any():
        known["move_error"] = _MOVE_ERRORS.take(facts[DAMAGE])
    lines = np.where(is_cut, facts[DAMAGED_LINE], facts[LINE])
    batch = games_from_tags(tags, san, file=file, lines=lines, known=known, headers_only=headers_only)
    return replace(batch, problems=problems + batch.problems, end=end)


def _decoded_tags(scanned: Scanned) -> dict[str, pa.Array]:
    closing_results = pa.DictionaryArray.from_arrays(scanned.facts[CLOSING_RESULT].astype(np.int32), _RESULTS)
    tags = {name: _decoded(values) for name, values in scanned.tags.items()}
    return tags | {CLOSING_RESULT_TAG: closing_results}


def _decoded(values: pa.Array) -> pa.Array:
    """Value by value, since files joined from several may change encoding anywhere."""
    if pa.types.is_list(values.type):  # readings
        return values
    if np.frombuffer(values.buffers()[2], np.uint8).max(initial=0) < 0x80:
        return values.view(pa.string())
    distinct = values.dictionary_encode()
    with suppress(pa.ArrowInvalid):  # not UTF-8
        if not pc.match_substring_regex(distinct.dictionary.cast(pa.string()), _TO_TIDY).true_count:
            return values.view(pa.string())
    texts = [value.decode() if value.isascii() else _text(value) for value in distinct.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(distinct.indices)


@lru_cache(maxsize=4096)
def _text(value: bytes) -> str:
    try:
        text = decode_text(value)
    except DataError:
        # One name in another code page must not stop the file, and the escapes keep names apart.
        return value.decode("ascii", "backslashreplace")
    # A word processor's quotes around the whole value stand for the tag's own.
    return text[1:-1] if text[:1] in "“„”" and text[-1:] in "”“" else text


def main_lines(texts: list[str | None] | pa.Array) -> tuple[dict[str, pa.Array], pa.Array]:
    """The tags and main line of each text: a whole game in PGN, or bare move text. Null stays null."""
    scanner, parts, given = Scanner(), [], []

    def add_game(text: bytes) -> bool:
        """Whether there was one in the text."""
        games, end = scanner.games, min(len(text), TEXT_BYTES - lexing.PADDING)
        scanner.text[:end] = np.frombuffer(text, np.uint8, end)
        if scanner.scan(0, end, True, 1, games + 1).reason == FULL and scanner.games == games:
            parts.append(scanner.take())
            games = 0
            scanner.scan(0, end, True, 1, 1)
        return scanner.games > games

    for text in texts if isinstance(texts, list) else texts.to_pylist():
        game = (text or "").lstrip().encode(errors="replace")
        is_read = add_game(game if game.startswith(b"[") else _EMPTY_GAME + game)
        if not is_read:
            add_game(_EMPTY_GAME)
        given.append(is_read and text is not None)
    parts.append(scanner.take())
    joined = pa.concat_tables([pa.table(_decoded_tags(part)) for part in parts], promote_options="default")
    tags = {name: joined[name].combine_chunks() for name in joined.column_names}
    san = pa.concat_arrays([part.san for part in parts]).view(pa.string())
    damage = np.concatenate([part.facts[DAMAGE] for part in parts])
    # A word that is no move makes the replay say that the main line stops early.
    is_cut = (damage >= FIRST_FATAL) | np.isin(damage, CUTS_MOVES)
    san = pc.if_else(is_cut, pc.binary_join_element_wise(san, "[damaged]", " "), san)
    return tags, pc.if_else(pa.array(given, pa.bool_()), san, None)
