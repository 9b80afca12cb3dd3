"""The compiled loop over games, which fills the arrays that become Arrow columns."""

import numpy as np
from numpy.typing import NDArray

from whatwins.compiling import kernel
from whatwins.sources.pgn import lexing, tag_pairs
from whatwins.sources.pgn.commands import WordReadings
from whatwins.sources.pgn.lexing import STRAY_TEXT, Bytes, count_lines, is_digit, is_letter, step
from whatwins.sources.pgn.movetext import NO_RESULT, UNFINISHED, scan_moves
from whatwins.sources.pgn.tag_pairs import LAST_COMMENT, OTHER_TAGS, START, STOP, Numbers
from whatwins.sources.pgn.wide_reads import LANES, byte_at, copy_lanes, word_at

# The rows of `facts`, which has a column for each game.
LINE, CLOSING_RESULT, DAMAGE, DAMAGED_LINE, BYTES = range(5)
# Why a scan stops.
NEEDS_TEXT, FULL, LONG_GAME = range(3)
# The scanner looks ahead to tell where a game ends, so one that ends this near to unread text waits.
LOOKAHEAD = 4 * lexing.MAX_TAG_BYTES

_LONGEST_ENDING = 100
_LOWER_T = ord("t")
_DOUBLE_LOSS, _DOUBLE_LOSS_BYTES = int.from_bytes(b"0-0", "little"), len("0-0 ")
_LICHESS, _LICHESS_GAME_BYTES = int.from_bytes(b"lichess.", "little"), len("https://lichess.org/12345678")


@step
def _skip_between_games(text: Bytes, at: int, end: int) -> int:
    while at < end:
        byte = byte_at(text, at)
        if lexing.blank_width(text, at):
            at += lexing.blank_width(text, at)
        elif byte in (lexing.SEMICOLON, lexing.PERCENT):
            at = lexing.line_end(text, at, end)
        elif byte == lexing.OPEN_COMMENT and lexing.skip_comment(text, at, end)[1] != lexing.UNCLOSED_COMMENT:
            at = lexing.skip_comment(text, at, end)[0]
        else:
            break
    return at


@step
def _skip_stray_text(text: Bytes, at: int, end: int) -> int:
    at = lexing.skip_comment(text, at, end)[0] if byte_at(text, at) == lexing.OPEN_COMMENT else at + 1
    while at < end and not lexing.opens_tag(text, at, end):
        at += 1
    return at


@step
def _starts_game(text: Bytes, at: int, end: int) -> bool:
    """A game starts with a tag or, if it has none, with a move number at the start of a line."""
    if byte_at(text, at) == lexing.OPEN_TAG:
        return is_letter(byte_at(text, at + 1)) or lexing.opens_tag(text, at, end)
    return is_digit(byte_at(text, at)) and (at == 0 or lexing.is_line_end(byte_at(text, at - 1)))


@step
def _closing_words(text: Bytes, at: int, stop: int) -> int:
    """Where a few words in ASCII start, after any commands, in the comment that ends at `stop`; else 0."""
    start = stop
    while start > at and stop - start < _LONGEST_ENDING and byte_at(text, start - 1) < 0x80:
        if (byte_at(text, start - 1) == lexing.OPEN_COMMENT) | (byte_at(text, start - 1) == lexing.CLOSE_TAG):
            first = byte_at(text, lexing.skip_spaces(text, start, stop))
            return start if is_letter(first) or is_digit(first) else 0
        start -= 1
    return 0


@step
def _closes_with_double_loss(text: Bytes, spans: Numbers, san: Bytes, start: int, stop: int) -> bool:
    """A last word 0-0 is the result, and not castling, if the Result tag says the same."""
    tag, word = spans[tag_pairs.RESULT, START], stop - 4
    if not tag or spans[tag_pairs.RESULT, STOP] - tag != 3 or word < start:
        return False
    is_whole_word = word == start or byte_at(san, word - 1) == lexing.SPACE
    return is_whole_word and word_at(text, tag) & 0xFFFFFF == word_at(san, word) & 0xFFFFFF == _DOUBLE_LOSS


@kernel(_nrt=False)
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

    Each wanted tag has an equal share of `values`, and a row of `offsets` into it; so have PROFILE,
    LAST_COMMENT and OTHER_TAGS. The last two rows are those of `san` and `readings`.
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
            stop, damage, damaged_at, next_game_follows = tag_pairs.scan_tags(text, start, end, names, spans)
            has_tags, tags_stop, comment_stop = stop > start, stop, 0
            if not next_game_follows:
                stop, san_stop, words_stop, result, fault, fault_at, comment_stop = scan_moves(
                    text, stop, end, san, san_stop, readings, words_stop
                )
                if fault > damage:
                    damage, damaged_at = fault, fault_at
            if result == NO_RESULT and _closes_with_double_loss(
                text, spans, san, offsets[tags, game], san_stop
            ):
                san_stop, words_stop, result = san_stop - _DOUBLE_LOSS_BYTES, words_stop - 1, UNFINISHED
            termination = spans[tag_pairs.TERMINATION, START]
            # Lichess's "Time forfeit" may be a player's leaving, which only the last comment tells.
            if not termination or byte_at(text, termination) | lexing.LOWER_CASE_BIT == _LOWER_T:
                spans[LAST_COMMENT, START] = _closing_words(text, tags_stop, comment_stop)
                spans[LAST_COMMENT, STOP] = comment_stop
            site = spans[tag_pairs.SITE, START]
            has_length_of_id = site != 0 and spans[tag_pairs.SITE, STOP] - site == _LICHESS_GAME_BYTES
            has_id = has_length_of_id and word_at(text, site + 8) == _LICHESS
            # Other tags seldom matter in a game with an id, and would slow the reading of a dump.
            if spans[OTHER_TAGS, START] or not has_id:
                # A start of 0 would mean none, so this is after the first bracket.
                spans[OTHER_TAGS, START] = start + 1
                spans[OTHER_TAGS, STOP] = max(min(tags_stop, start + 2 * lexing.MAX_TAG_BYTES), start + 1)
            has_moves = san_stop > offsets[tags, game]
            has_players = spans[tag_pairs.WHITE, START] or spans[tag_pairs.BLACK, START]
            if not has_tags and (result == NO_RESULT or not has_moves):
                damage, damaged_at = STRAY_TEXT, start
            elif not (has_moves or has_players) and damage < lexing.NO_GAME:
                damage, damaged_at = lexing.NO_GAME, start
        elif start < end:
            stop = _skip_stray_text(text, start, end)
        if stop - at > lexing.MAX_GAME_BYTES:
            return LONG_GAME, at, line + (count_lines(text, at, start) if start < end else 0), game
        if start >= end or (stop + LOOKAHEAD > end and not is_last):
            return NEEDS_TEXT, at, line, game

        is_kept = damage < lexing.FIRST_FATAL
        for tag in range(tags):
            to = np.int64(offsets[tag, game])
            if is_kept and spans[tag, START]:
                first, last = spans[tag, START], spans[tag, STOP]
                if to + last - first + LANES > (tag + 1) * share:
                    return FULL, at, line, game
                if tag == tags + OTHER_TAGS:
                    to = tag_pairs.copy_other_tags(text, first - 1, last, names, values, to)
                elif spans[tag, tag_pairs.ESCAPED]:
                    to = tag_pairs.copy_unescaped(text, first, last, values, to)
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
        if damage != lexing.SOUND:
            facts[DAMAGED_LINE, game] = line + count_lines(text, start, damaged_at)
        line += count_lines(text, start, stop)
        at = stop
        game += 1
    return FULL, at, line, game
