"""First moves, replies and the minimax tree, from one read of the games."""

from dataclasses import replace

import pandas as pd

from whatwins.games.selection import Selection
from whatwins.result import Found, Result
from whatwins.studies.openings import values
from whatwins.studies.openings.choosers import find_choosers
from whatwins.studies.openings.engine_study import beside_the_engine
from whatwins.studies.openings.findings import OpeningFindings
from whatwins.studies.openings.in_practice import Practice
from whatwins.studies.openings.minimax import solve
from whatwins.studies.openings.missed_skill import MissedSkill
from whatwins.studies.openings.root import Root, find_root, games_from, reading_from
from whatwins.studies.openings.settings import OpeningSettings
from whatwins.studies.openings.tree_counts import count_tree
from whatwins.studies.openings.tree_tables import node_columns, tree_tables
from whatwins.studies.shared.regression import wording
from whatwins.studies.shared.regression.fitting import OTHER, Row
from whatwins.studies.shared.regression.rows import GameRows, Grouping, Reading, selections_for

# A position needs at least this share of the games, which bounds the size of the tree.
_RAREST_POSITION = 1 / 10_000

_BY_BAND = Grouping(("band", "move_0"))


def reading(selection: Selection, settings: OpeningSettings) -> Reading:
    return reading_from(find_root(selection, settings), selection, settings.depth)


def study(selection: Selection, settings: OpeningSettings, shared: GameRows | None = None) -> Result:
    """`shared` rows, if given, have this study's `reading` of the selection."""
    fitting = settings.regression
    used = selections_for(["effects", "first_moves"], selection, fitting.preset)
    root = find_root(used["effects"], settings)
    games = for_bands = games_from(root, used["effects"], settings, shared)
    counts = games.count({"moves": values.BY_TWO_MOVES, "bands": _BY_BAND})
    if used["first_moves"] is not used["effects"]:
        for_bands = games_from(root, used["first_moves"], replace(settings, depth=1))
        counts |= for_bands.count({"bands": _BY_BAND})

    first_fit, effects, replies, comparisons = values.fit_moves(games, counts["moves"], root, settings)
    funnel = wording.fitted_funnel(games, first_fit)
    choosers = find_choosers(effects, replies, games, root.white_to_move, settings.min_games)
    reply_columns = ["first", "first_san", *effects[0]]
    best_replies = values.best_replies(replies, effects, root, settings.min_games, choosers)
    effects_table = pd.DataFrame(effects)
    tables = {
        "effects": effects_table,
        "replies": _replies_table(replies, reply_columns, effects_table),
        "comparisons": pd.DataFrame(comparisons),
        "best_replies": _replies_table(best_replies, values.BEST_REPLY_COLUMNS, effects_table),
    }

    min_games = max(settings.min_games, round(first_fit.games * _RAREST_POSITION))
    skill = MissedSkill.of([*effects, *replies])
    slope = values.usable_slope(first_fit)
    tree = count_tree(games, root, settings.depth, min_games, slope.value, skill)
    solved = solve(tree, root.white_to_move, min_games, choosers, skill)
    nodes = node_columns(tree, solved, root, settings.depth, skill, slope)
    engine = beside_the_engine(Practice(games, root, tree, nodes, slope.value, skill, min_games), settings)
    tables |= tree_tables(nodes | engine.columns, tree, solved, root, skill, slope) | engine.found.tables
    tables["first_moves"] = pd.DataFrame(values.first_moves(counts["bands"], root, settings.top))
    if fitting.preset:
        funnels = {"effects, replies and tree": games.selection, "first_moves": for_bands.selection}
        tables["funnels"] = wording.funnels_table(funnels)

    best_line = root.text(tree.shape.move[solved.best_line].tolist())
    words = OpeningFindings(tables, effects, best_replies, root, settings, choosers, best_line)
    answers = words.answers()
    findings = [*(one.detail for one in answers), *words.best_reply()]
    warnings = [one.warning for one in answers if one.warning]
    common = [row for row in effects if row["games"] >= settings.min_games and row["term"] != OTHER]
    if len(common) > 2:  # the rating, and moves to compare
        answers[0] = wording.saying_whether_within(answers[0], common, "san")
    found = Found(
        tables,
        [*findings, *engine.found.findings, wording.within_finding(common, "san")],
        [*warnings, *_own_warnings(effects, root), *engine.found.warnings],
        [*answers[:-1], *engine.found.answers, answers[-1]],
    )
    subject = f"Moves after {root.text()}" if root.line else "Openings"
    own = {
        **vars(fitting),
        "top": settings.top,
        "replies": settings.reply_terms,
        "line": root.uci(),
        "start": root.fen,
        "depth": settings.depth,
        "min_games": min_games,
        "transpositions": "not merged" if root.pooled else "merged",
        "main_player": choosers.player,
        **engine.settings,
    }
    return wording.result_of("openings", subject, games, own, funnel, found)


def _replies_table(replies: list[Row], columns: list[str], effects: pd.DataFrame) -> pd.DataFrame:
    """An empty table has the column types of a full one, so that the same code can filter it."""
    if replies:
        return pd.DataFrame(replies, columns=columns)
    return effects.assign(first="", first_san="", best=False).iloc[:0][columns]


def _own_warnings(effects: list[Row], root: Root) -> list[str]:
    played = [effect for effect in effects if effect["games"] and not values.is_sweep(effect)]
    warnings = wording.term_warnings(played, "san")
    if root.pooled:
        warnings.append(
            "Chess960's start positions are pooled, so moves are named by their squares and valued on "
            "average over the positions. --start takes one position, such as RNBQKBNR."
        )
    elif root.fen and root.variant != "chess960":
        warnings.append(
            f"These are only the games that start from {root.fen}. --start chooses another position."
        )
    if len(root.line) > 2:
        warnings.append("Games that reach this position by another order of moves are not included.")
    return warnings
