"""Which answers open a player's page: what they can act on, and then tilt."""

from dataclasses import replace

from whatwins.result import Answer

_MOST_TO_ACT_ON = 4
_FEWEST_BEFORE_TILT = 3
# Answers that weigh less describe the player, and give them nothing to do.
_WORTH_ACTING_ON = 0.6


def arranged(
    asked: list[Answer], in_moves: list[Answer], tilt: list[Answer], others: list[Answer]
) -> list[Answer]:
    """All the answers, with the first screen's pinned. The others keep their order.

    What the user `asked` to compare comes first, whatever it found. An early page may have no `tilt`.
    """
    found = [answer for answer in others if not answer.is_empty and not answer.boards]
    weightiest = sorted(found, key=lambda answer: -answer.weight)
    leads = [*asked[:1], *(answer for answer in in_moves if not answer.is_empty)]
    for answer in weightiest:
        if len(leads) < (_MOST_TO_ACT_ON if answer.weight >= _WORTH_ACTING_ON else _FEWEST_BEFORE_TILT):
            leads.append(answer)
    # Tilt is shown with its size, even where the games leave it open.
    leads += [answer for answer in tilt if answer.charts]
    rest = [answer for answer in (*asked, *in_moves, *tilt, *others) if answer not in leads]
    return [*map(_leading, leads), *(replace(answer, pinned=False) for answer in rest)]


def _leading(answer: Answer) -> Answer:
    sizes = [f"{value} ({note})" for _, value, note in answer.figures if value.endswith("Elo")]
    return replace(answer, pinned=True, brief=answer.brief or next(iter(sizes), ""))
