"""The verdict on a History, with no store behind it."""

from whatwins.stats.hierarchical import Sampling
from whatwins.studies.momentum.chess.measure import Games, gather_evidence
from whatwins.studies.momentum.chess.screening import screen
from whatwins.studies.momentum.groups import joined
from whatwins.studies.momentum.tables import verdict_table
from whatwins.studies.momentum.verdict import decide


def verdict_row(history, sampling: Sampling, effect_size=None):
    games = Games(history, screen(history), sampling)
    (evidence,) = joined(gather_evidence(games, {})).evidence
    return verdict_table({evidence: decide(evidence)}, effect_size).iloc[0].to_dict()
