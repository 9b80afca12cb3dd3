import json

import pandas as pd
import pytest

from whatwins.render.charting import intervals
from whatwins.render.view import Column


@pytest.mark.parametrize(("players", "apart"), [(3, True), (300, False)])
def test_models_stand_apart_only_where_a_row_has_the_room(players, apart):
    rows = [
        {"player": f"p{number}", "model": model, "value": 1} for number in range(players) for model in "ab"
    ]
    spec = intervals(pd.DataFrame(rows), Column("player"), Column("value"), colour=Column("model"))
    assert ("yOffset" in json.dumps(spec, default=str)) == apart
