"""Charts are built without validation, so the tests hold every one to Vega-Lite's schema."""

import json
from functools import cache

import altair
import jsonschema

from whatwins.render.marks import CONFIG
from whatwins.render.view import charts_of


@cache
def _validator():
    definitions = altair.load_schema()
    return jsonschema.Draft7Validator({**definitions, "$ref": "#/definitions/TopLevelLayerSpec"})


def check_spec(spec):
    json.dumps(spec, allow_nan=False)
    _validator().validate({**spec, "config": CONFIG})


def checked_charts(result):
    """The result's charts by name, each checked."""
    charts = list(charts_of(result))
    for chart in charts:
        check_spec(chart.spec)
    by_name = {chart.name: chart for chart in charts}
    assert len(by_name) == len(charts)
    return by_name
