"""Tell the user what is being compiled. Each command compiles only what it needs, so any may be the first."""

import logging

_MODULES_BY_WORDS = {
    "reading PGN": ("sources.pgn.scanner", "sources.pgn.sections"),
    "tags, clocks and evaluations": ("sources.tags.text_kernels", "games.readings"),
    "the time left on clocks": ("sources.tags.clocks",),
    "the ids of games": ("games.keys",),
    "the rules of chess": (
        "rules.features",
        "rules.legality",
        "rules.notation",
        "rules.replay",
        "rules.san",
        "rules.stored_games",
    ),
    "finding positions": ("rules.position_index",),
    "simulating games": (
        "sources.simulation.playing",
        "sources.simulation.playouts",
        "sources.simulation.results",
    ),
    "the sampler": (
        "stats.hierarchical.chain",
        "stats.hierarchical.likelihood",
        "stats.hierarchical.sampling",
        "stats.hierarchical.surrogate",
    ),
    "streaks": ("stats.streak_kernels",),
    "averages and regressions": (
        "stats.averages",
        "stats.clustering",
        "stats.fixed_effects",
        "stats.like_for_like",
        "stats.small_logistic",
    ),
    "Glicko-2 ratings": ("stats.glicko", "stats.rating_replays"),
    "the ratings of contests": ("stats.tracking",),
    "rankings": ("stats.strengths",),
    "the charts": ("render.vega",),
}
# Of each module that has a kernel, or a `warm_up` for `compiling_ahead`.
WORDS = {f"whatwins.{module}": words for words, modules in _MODULES_BY_WORDS.items() for module in modules}

_announced: set[str] = set()


def announce_compiling(module: str, *, is_more: bool = False) -> None:
    """Once for all modules with the same words. `is_more` says that some of their code is kept already."""
    words = WORDS.get(module, module)
    if words not in _announced:
        _announced.add(words)
        code = "more code" if is_more else "code"
        logging.getLogger("whatwins").info(f"Compiling {code} for {words}; later runs reuse it.")


def with_same_words(module: str) -> tuple[str, ...]:
    return tuple(other for other, words in WORDS.items() if words == WORDS.get(module))
