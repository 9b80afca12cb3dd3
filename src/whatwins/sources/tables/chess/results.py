"""Who won a game and how it ended, as tables say it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whatwins.sources.tables.cells import number_text, read_draws
from whatwins.sources.tables.chess.columns import Roles
from whatwins.sources.tables.rows import Rows, TableColumn, column_key, matches, present
from whatwins.sources.tags.values import UNREADABLE_SCORE, score_of

_NO_TEXT = pa.scalar(None, pa.string())
# Chess.com's word for each side, and Lichess's status of a game without a winner.
_LOST = "checkmated|timeout|resigned|lose|loss|lost|abandoned|kingofthehill|threecheck"
_DREW = "draw|drawn|agreed|repetition|stalemate|insufficient|50move|timevsinsufficient"
_ON_TIME = "timeout|timevsinsufficient"
_UNWON = "draw|stalemate|variantend|insufficientmaterialclaim|outoftime|timeout"
_UNPLAYED = r"forfeit(ed)?|forfait|default(ed)?|walk[- ]?over|w[/.]?o|no[- ]?show|unplayed|kampflos|bye"
_MARK = rf"\(?({_UNPLAYED}|ff?|k|def)\.?\)?"
# As in `+ - -`, `1F-0F`, `1-0 (forfeit)` and `w/o`.
_FORFEIT = rf"[+-]( ?[-:/]? ?[+-])?|([01+-] ?({_MARK})? ?[-:] ?)?[01+-]? ?{_MARK}|[01] ?{_MARK} ?[-:] ?[01]"


def results(rows: Rows, roles: Roles) -> pa.Array:
    """As PGN's tag would have them."""
    column = roles.column(rows, "result")
    texts = pc.utf8_rtrim(number_text(column), ".")
    for side in ("white", "black"):
        has_won = pc.equal(pc.utf8_lower(column.cells), pc.utf8_lower(roles.column(rows, side).cells))
        if column_key(column.title) == "winner" or not column.is_number:
            is_name = column_key(column.title) == "winner" or ~matches(texts, "[01]|white|black|draw")
            texts = pc.if_else(np.asarray(has_won.fill_null(False)) & is_name, side, texts)
    texts = pc.if_else(matches(texts, _FORFEIT), "*", texts)
    if "white_result" in roles:
        texts = pc.coalesce(texts, _from_sides(rows, roles))
    if "drawn" in roles:
        texts = pc.if_else(read_draws(roles.column(rows, "drawn")).fill_null(False), "draw", texts)
    if column_key(column.title) == "winner":
        texts = pc.if_else(
            ~present(texts) & matches(roles.column(rows, "termination").words, _UNWON), "draw", texts
        )
        if texts.null_count:
            rows.warn_once(
                f"games with an empty {column.title} are taken as unfinished. Write draw there for draws."
            )
    if (unplayed := matches(roles.column(rows, "termination").words, _UNPLAYED)).any():
        texts = pc.if_else(unplayed & ~roles.column(rows, "moves").filled, "*", texts)
    _require_results(column, texts)
    return texts


def terminations(rows: Rows, roles: Roles) -> pa.Array:
    written = pc.utf8_rtrim(roles.column(rows, "termination").words, ".")
    if "white_result" not in roles:
        return written
    white, black = (roles.column(rows, f"{side}_result").words for side in ("white", "black"))
    reason = pc.if_else(pc.equal(white, "win"), black, white)
    has_reason = matches(reason, f"{_LOST}|{_DREW}") & ~matches(reason, "lose|loss|lost|draw|drawn")
    meant = pc.if_else(matches(reason, _ON_TIME), "time forfeit", "normal")
    meant = pc.if_else(matches(reason, "abandoned"), "left the game", meant)
    return pc.coalesce(written, pc.if_else(has_reason, meant, _NO_TEXT))


def _from_sides(rows: Rows, roles: Roles) -> pa.Array:
    column = roles.column(rows, "white_result")
    texts = number_text(column)
    for pattern, result in (("win|won", "1-0"), (_LOST, "0-1"), (_DREW, "1/2-1/2"), ("bughouse.*", "*")):
        texts = pc.if_else(matches(column.words, pattern), result, texts)
    _require_results(column, texts)
    return texts


def _require_results(column: TableColumn, texts: pa.Array) -> None:
    """Leaving such rows out would bias everything: a spreadsheet spoils 1-0, but not 0-1."""
    unreadable = [
        text for text in texts.drop_null().unique().to_pylist() if score_of(text) == UNREADABLE_SCORE
    ]
    if unreadable:
        raise column.refusal(
            np.asarray(pc.is_in(texts, pa.array(unreadable))),
            "is not a result: write 1-0, 0-1 or 1/2-1/2, or name another column with --column result=COL. "
            "If a spreadsheet made dates of the results, open the original again with that column as text.",
        )
