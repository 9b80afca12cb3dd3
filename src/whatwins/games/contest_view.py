"""The view of a store's contests, with their order of play and ratings as columns."""

from whatwins.errors import NoAnswerError
from whatwins.games.database import Database, GamesView
from whatwins.games.filters import Filters
from whatwins.text import natural_order

# A contest's order of play and ratings are in its JSON. As columns, they take the same filters as chess.
_CONTEST_COLUMNS = """
    SELECT key, (contest->>'$.ratings[0]')::DOUBLE AS white_rating,
        (contest->>'$.ratings[1]')::DOUBLE AS black_rating,
        row_number() OVER (
            ORDER BY started_at, (contest->>'order')::DOUBLE, (contest->'ties')::DOUBLE[],
                tables.place, (contest->>'row')::BIGINT, game_id) AS position
    FROM games JOIN (SELECT unnest($1) AS label, generate_subscripts($1, 1) AS place) AS tables
        ON tables.label = (contest->>'table')
    WHERE variant = 'contest' AND score IS NOT NULL AND white_id != black_id"""
_WITH_CONTEST_COLUMNS = """
    SELECT below.* EXCLUDE (white_rating, black_rating), contest_columns.* EXCLUDE (key)
    FROM below LEFT JOIN contest_columns USING (key)"""


def contest_view(database: Database, filters: Filters) -> GamesView:
    labels = database.query("SELECT DISTINCT contest->>'table' FROM games WHERE variant = 'contest'")[0]
    columns = database.query(_CONTEST_COLUMNS, [sorted(labels.to_pylist(), key=natural_order)])
    if filters.limits_ratings and columns["white_rating"].null_count == len(columns):
        raise NoAnswerError("A filter on ratings needs the table's own: name their columns with --ratings.")
    return database.view.with_layer(_WITH_CONTEST_COLUMNS, contest_columns=columns)
