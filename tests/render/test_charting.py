import json

import pandas as pd
import pytest

from tests.chart_checks import check_spec
from whatwins.render.charting import intervals
from whatwins.render.view import Column, estimate


@pytest.mark.parametrize(("players", "apart"), [(3, True), (300, False)])
def test_models_stand_apart_only_where_a_row_has_the_room(players, apart):
    rows = [
        {"player": f"p{number}", "model": model, "value": 1} for number in range(players) for model in "ab"
    ]
    spec = intervals(pd.DataFrame(rows), Column("player"), Column("value"), colour=Column("model"))
    assert ("yOffset" in json.dumps(spec, default=str)) == apart


def test_no_line_runs_through_labels_that_stand_above_their_rows():
    table = pd.DataFrame({"line": ["A label too long to stand at the side", "b"], "elo": [-5.0, 5.0]})
    spec = intervals(table.assign(lower=-9.0, upper=9.0), Column("line"), estimate("elo"))
    check_spec(spec)
    zero, *_, dots = spec["layer"]
    label_starts = -dots["encoding"]["y"]["axis"]["labelOffset"] - 6
    assert (zero["encoding"]["x"]["datum"], zero["encoding"]["y"]["field"]) == (0, "line")
    assert zero["mark"]["size"] / 2 <= label_starts
    assert dots["encoding"]["x"]["axis"]["grid"] is False
