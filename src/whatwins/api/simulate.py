from collections.abc import Mapping
from dataclasses import asdict, make_dataclass, replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from whatwins.api.public import options_of, public
from whatwins.api.running import Seeded
from whatwins.errors import DataError, UsageError, one_of
from whatwins.options import REQUIRED, Options, option
from whatwins.rules.variants import DISPLAY_NAMES, VARIANTS, variant_named
from whatwins.sources.simulation.world import WORLDS, World
from whatwins.text import counted

if TYPE_CHECKING:
    from whatwins.result import Result

_ENDINGS = (".pgn", ".pgn.zst", ".pgn.gz", ".pgn.bz2")
_MOVES = "What the moves are worth"
_TRAITS = {
    "momentum": ("LOG_ODDS", "The effect of a win against a loss on the session's next game."),
    "momentum_spread": ("LOG_ODDS", "Its standard deviation between players."),
    "momentum_lasts": ("GAMES", "For how many games a result has that effect."),
    "winner_share": ("SHARE", "The part of it gained after a win; the rest is lost after a loss."),
    "on_time_weight": ("TIMES", "The effect of a game decided on time, beside any other's."),
    "colour": ("ELO", "White's advantage."),
    "mean_strength": ("ELO", "The players' mean strength."),
    "strength_spread": ("ELO", "Its standard deviation between players."),
    "form": ("ELO", "The standard deviation of strength between sessions."),
    "drift": ("ELO", "The standard deviation of strength's lasting change with each game."),
    "warm_up": ("ELO", "The handicap in a session's first game."),
    "warm_up_games": ("GAMES", "Over how many games it fades."),
    "pairing_spread": ("ELO", "How loosely players are paired on rating."),
    "misrating": ("ELO", "The standard deviation of a stranger's strength about their rating."),
    "rematches": ("SHARE", "The chance that two who play on meet again."),
    "play_on_after_win": ("SHARE", "The chance of another game after a win."),
    "play_on_after_loss": ("SHARE", "The same after a loss."),
    "draws": ("SHARE", "Of all games."),
    "time_forfeits": ("SHARE", "Of decisive games."),
}
_Traits: Any = make_dataclass(
    "_Traits",
    [
        (name, float | None, option(None, unit, text, panel="Changes to the world"))
        for name, (unit, text) in _TRAITS.items()
    ],
    bases=(Options,),
    frozen=True,
)


@public
def simulate(
    output: str | PathLike[str] = option(
        REQUIRED,
        "FILE",
        "A .pgn, .pgn.zst, .pgn.gz or .pgn.bz2 file. Only simulated games are ever overwritten.",
        short="-o",
    ),
    *,
    games: int = option(20_000, "N", "How many games."),
    players: int | None = option(
        None, "N", "By default one for 100 games of a pool, or for 1,000 of histories."
    ),
    variant: str = option("standard", "NAME", "atomic, antichess and so on."),
    shape: str = option("pool", "NAME", "pool (like a dump) or histories (like personal exports)."),
    world: str = option(
        "constant", "NAME", f"How the players behave: {', '.join(WORLDS)}.", choices=tuple(WORLDS)
    ),
    moves: str = option("typical", "NAME", "typical, refutation or irrelevant.", panel=_MOVES),
    line: tuple[Any, ...] = option(
        None,
        "MOVES:ELO",
        "Plant an opening line, such as 'd4 d5:-20', or 'd4 d5:-20:0.1' with its share.",
        accepts="str | Iterable[str | Sequence[Any]]",
        panel=_MOVES,
    ),
    piece_values: str | Mapping[str, float] | None = option(
        None, "TEXT", "In Elo: pawn=20,queen=170. Other pieces are worth nothing.", panel=_MOVES
    ),
    quick_wins: float | None = option(None, "SHARE", "Of games won quickly on the board.", panel=_MOVES),
    traits: Mapping[str, Any] = options_of(_Traits, defaults=False),
    seeded: Seeded,
) -> "Result":
    """Write legal games between simulated players, and give the truth that the studies should find.

    Returns
    -------
    Result
        Its table `truth` has `study`, `term`, `truth` (in the units of that study's `estimate`) and `elo`.

    Examples
    --------
    On the command line: ``whatwins simulate -o simulated.pgn --variant atomic --momentum 0.2``

    >>> truth = whatwins.simulate("simulated.pgn", games=500, momentum=0.2).tables["truth"]
    >>> float(truth.set_index("term")["truth"]["mu_beta"])
    0.2
    """
    import pyarrow as pa

    from whatwins.result import Result
    from whatwins.sources.simulation.planting import named_planting, read_piece_values, read_planted_line
    from whatwins.sources.simulation.simulation import MOST_PLAYERS, SHAPES, Simulation, write_simulation
    from whatwins.studies.pieces.settings import PiecesSettings
    from whatwins.studies.pieces.terms import terms_of

    path, shape, seed = Path(output).expanduser(), one_of("shape", shape, SHAPES), seeded.seed
    variant = variant_named(variant) or one_of("variant", variant, VARIANTS)
    planting = named_planting(moves, variant, terms_of(variant, PiecesSettings()))
    if line is not None:
        planting = replace(planting, lines=[read_planted_line(text) for text in line])
    if piece_values is not None:
        planting = replace(planting, piece_values=read_piece_values(piece_values, planting.terms))
    if quick_wins is not None:
        planting = replace(planting, quick_wins=quick_wins)
    if not isinstance(games, Integral) or not isinstance(players, Integral | None):
        raise UsageError("games and players must be whole numbers.")
    if players is None:
        players = min(max(games // (100 if shape == "pool" else 1_000), 10), MOST_PLAYERS)
    simulation = Simulation(games, players, shape, _world(world, traits), planting, seed)

    _check_output(path)
    with TemporaryDirectory(dir=path.parent, prefix=".whatwins-") as folder:
        unfinished = Path(folder, path.name.lower())
        with pa.output_stream(unfinished) as file:
            truth, warnings = write_simulation(simulation, file)
        unfinished.replace(path)
    return Result(
        "simulate",
        f"Simulated games: {DISPLAY_NAMES[variant]}",
        games,
        settings={
            "output": str(path),
            "players": players,
            "shape": shape,
            "world": world,
            "seed": seed,
            **asdict(simulation.world),
            "variant": variant,
            "line": planting.lines,
            "piece_values": planting.piece_values,
            "quick_wins": planting.quick_wins,
        },
        findings=[f"Wrote {counted(games, 'simulated game')} of {counted(players, 'player')} to {path}."],
        warnings=warnings,
        tables={"truth": truth},
    )


def _world(name: str, traits: Mapping[str, Any]) -> World:
    known = asdict(WORLDS[name])
    return World(**known | {trait: value for trait, value in traits.items() if value is not None})


def _check_output(path: Path) -> None:
    if not path.name.lower().endswith(_ENDINGS):
        raise UsageError(
            f"The output's name must end in {', '.join(_ENDINGS)}, which {path.name!r} does not."
        )
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder {path.parent}.")
    if path.exists() and path.stat().st_size and not _is_simulated(path):
        raise DataError(
            f"{path} exists and does not hold simulated games. Choose another name, or remove it."
        )


def _is_simulated(path: Path) -> bool:
    import pyarrow as pa

    from whatwins.sources.simulation.writing import MARK

    try:
        with pa.input_stream(path) as file:
            return MARK.encode() in file.read(100)
    except OSError:
        return False
