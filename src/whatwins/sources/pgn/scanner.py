"""The compiled loop over games, which fills the arrays that become Arrow columns."""

import numpy as np
from numpy.typing import NDArray

from whatwins.sources.pgn.commands import WordReadings
from whatwins.sources.pgn.damage import FIRST_FATAL, NO_GAME, SOUND, STRAY_TEXT, UNCLOSED_COMMENT
from whatwins.sources.pgn.lexing import (
    OPEN_COMMENT,
    OPEN_TAG,
    PERCENT,
    SEMICOLON,
    Bytes,
    blank_width,
    count_lines,
    is_digit,
    is_letter,
    is_line_end,
    line_end,
    opens_tag,
    scanning,
    skip_comment,
    step,
)
from whatwins.sources.pgn.limits import MAX_GAME_BYTES, MAX_TAG_BYTES
from whatwins.sources.pgn.movetext import NO_RESULT, scan_moves
from whatwins.sources.pgn.tag_pairs import (
    BLACK,
    ESCAPED,
    START,
    STOP,
    WHITE,
    Numbers,
    copy_unescaped,
    scan_tags,
)
from whatwins.sources.pgn.wide_reads import LANES, byte_at, copy_lanes

# The rows of `facts`, which has a column for each game.
LINE, CLOSING_RESULT, DAMAGE, DAMAGED_LINE, BYTES = range(5)
# Why a scan stops.
NEEDS_TEXT, FULL, LONG_GAME = range(3)
# The scanner looks ahead to tell where a game ends, so one that ends this near to unread text waits.
LOOKAHEAD = 4 * MAX_TAG_BYTES


@step
def _skip_between_games(text: Bytes, at: int, end: int) -> int:
    while at < end:
        byte = byte_at(text, at)
        if blank_width(text, at):
            at += blank_width(text, at)
        elif byte in (SEMICOLON, PERCENT):
            at = line_end(text, at, end)
        elif byte == OPEN_COMMENT and skip_comment(text, at, end)[1] != UNCLOSED_COMMENT:
            at = skip_comment(text, at, end)[0]
        else:
            break
    return at


@step
def _skip_stray_text(text: Bytes, at: int, end: int) -> int:
    at = skip_comment(text, at, end)[0] if byte_at(text, at) == OPEN_COMMENT else at + 1
    while at < end and not opens_tag(text, at, end):
        at += 1
    return at


@step
def _starts_game(text: Bytes, at: int, end: int) -> bool:
    """A game starts with a tag or, if it has none, with a move number at the start of a line."""
    if byte_at(text, at) == OPEN_TAG:
        return is_letter(byte_at(text, at + 1)) or opens_tag(text, at, end)
    return is_digit(byte_at(text, at)) and (at == 0 or is_line_end(byte_at(text, at - 1)))


@scanning
def scan_games(
    text: Bytes,
    at: int,
    end: int,
    is_last: bool,
    line: int,
    game: int,
    last_game: int,
    names: Numbers,
    spans: Numbers,
    values: Bytes,
    offsets: NDArray[np.int32],
    san: Bytes,
    readings: WordReadings,
    facts: Numbers,
) -> tuple[int, int, int, int]:
    """Scan whole games from `text[at:end]`, which starts on `line`, into columns `game` to `last_game`.

    Each wanted tag has an equal share of `values`, and a row of `offsets` into it. The last two rows are
    those of `san` and `readings`.
    Gives why it stopped, and the `at`, `line` and `game` to go on from.
    """
    tags = len(spans)
    share = len(values) // tags
    while game < last_game:
        if offsets[tags, game] + 3 * (end - at) + 2 * LANES > len(san):
            return FULL, at, line, game
        start = _skip_between_games(text, at, end)
        stop, san_stop, result = start, np.int64(offsets[tags, game]), NO_RESULT
        words_stop = np.int64(offsets[tags + 1, game])
        damage, damaged_at = STRAY_TEXT, start
        if start < end and _starts_game(text, start, end):
            stop, damage, damaged_at, next_game_follows = scan_tags(text, start, end, names, spans)
            has_tags = stop > start
            if not next_game_follows:
                stop, san_stop, words_stop, result, fault, fault_at = scan_moves(
                    text, stop, end, san, san_stop, readings, words_stop
                )
                if fault > damage:
                    damage, damaged_at = fault, fault_at
            has_moves = san_stop > offsets[tags, game]
            if not has_tags and (result == NO_RESULT or not has_moves):
                damage, damaged_at = STRAY_TEXT, start
            elif not (has_moves or spans[WHITE, START] or spans[BLACK, START]) and damage < NO_GAME:
                damage, damaged_at = NO_GAME, start
        elif start < end:
            stop = _skip_stray_text(text, start, end)
        if stop - at > MAX_GAME_BYTES:
            return LONG_GAME, at, line + (count_lines(text, at, start) if start < end else 0), game
        if start >= end or (stop + LOOKAHEAD > end and not is_last):
            return NEEDS_TEXT, at, line, game

        is_kept = damage < FIRST_FATAL
        for tag in range(tags):
            to = np.int64(offsets[tag, game])
            if is_kept and spans[tag, START]:
                first, last = spans[tag, START], spans[tag, STOP]
                if to + last - first + LANES > (tag + 1) * share:
                    return FULL, at, line, game
                if spans[tag, ESCAPED]:
                    to = copy_unescaped(text, first, last, values, to)
                else:
                    copy_lanes(text, first, values, to)
                    copied = LANES
                    while copied < last - first:
                        copy_lanes(text, first + copied, values, to + copied)
                        copied += LANES
                    to += last - first
            offsets[tag, game + 1] = to
        offsets[tags, game + 1] = max(san_stop - 1, offsets[tags, game]) if is_kept else offsets[tags, game]
        offsets[tags + 1, game + 1] = words_stop
        line += count_lines(text, at, start)
        facts[LINE, game], facts[CLOSING_RESULT, game], facts[DAMAGE, game] = line, result, damage
        facts[BYTES, game] = stop - at
        if damage != SOUND:
            facts[DAMAGED_LINE, game] = line + count_lines(text, start, damaged_at)
        line += count_lines(text, start, stop)
        at = stop
        game += 1
    return FULL, at, line, game
