import json

import numpy as np
import pandas as pd

from whatwins.render import terminal
from whatwins.result import Result


def test_the_pieces_are_the_whole_result(monkeypatch):
    monkeypatch.setattr(terminal, "_ROWS_AT_ONCE", 2)
    names = ['a"},{"b', "line\nbreak", "Dvořák\u2028", "back\\", "\x1c/"]
    table = pd.DataFrame(
        {"name": names, "value": [1.5, np.nan, np.inf, -0.1, 3], "list": [[{"a": 1}] * 2] * 5}
    )
    part = Result("part", "A part", 5, tables={"rows": table, "none": table[:0]})
    whole = Result("report", "Whole", 5, sections=[part, part], skipped=["one\nstudy"])
    for result in (part, whole):
        assert json.loads("".join(terminal.json_pieces(result))) == result.to_dict()
    rows = part.to_dict()["tables"]["rows"]
    assert [row["name"] for row in rows] == names
    assert [row["value"] for row in rows] == [1.5, None, None, -0.1, 3]
