"""The parts of the game in each compared group, for the engine time that one group would take."""

from collections.abc import Sequence

import numpy as np

from whatwins.engine.finding import NoEngine
from whatwins.engine.searching import Engine
from whatwins.stats.averages import FEWEST_GAMES
from whatwins.studies.player.compare.groups import Group
from whatwins.studies.player.moves.checkpoints import MOST_POSITIONS, POSITIONS, Checkpoints, checkpoints_of
from whatwins.studies.player.played import PlayedGames


def checkpoints_by_group(
    played: PlayedGames, selected: np.ndarray, groups: Sequence[Group], engine: Engine | NoEngine, nodes: int
) -> dict[Group, Checkpoints]:
    """Of each group's latest games. `played` has the `selected` ones of those that the groups mark.

    Games that someone chose to analyse are no use, since the choice may differ from group to group.
    """
    found, positions = {}, MOST_POSITIONS
    # What a small group leaves of its share goes to the larger ones.
    waiting = sorted(
        (group for group in groups if group.games >= FEWEST_GAMES), key=lambda group: group.games
    )
    for done, group in enumerate(waiting if len(waiting) > 1 else []):
        own = played.take(np.flatnonzero(group.rows[selected]))
        checkpoints = checkpoints_of(own, engine, nodes, positions // (len(waiting) - done))
        positions -= min(checkpoints.games[list(POSITIONS)].count().sum(), positions // (len(waiting) - done))
        if len(checkpoints.games) >= FEWEST_GAMES and not checkpoints.are_chosen:
            found[group] = checkpoints
    return {group: found[group] for group in groups if group in found}
