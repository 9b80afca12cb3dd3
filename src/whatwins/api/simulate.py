"""`simulate` writes games whose truth is known."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whatwins.api.outputs import replacing
from whatwins.api.public import Command, Seeded, options_of, public
from whatwins.errors import DataError, UsageError, one_of
from whatwins.options import REQUIRED, option, switch
from whatwins.rules.variants import DISPLAY_NAMES, VARIANTS, variant_named
from whatwins.sources.simulation.world import MONTH_TRAITS, WORLDS, World
from whatwins.text import counted

if TYPE_CHECKING:
    from whatwins.result import Result

_COMPRESSIONS = {".zst": "zstd", ".gz": "gzip", ".bz2": "bz2"}
_ENDINGS = (".pgn", *(f".pgn{suffix}" for suffix in _COMPRESSIONS))
_MOVES = "What the moves are worth"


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
        None, "N", "By default one for 100 games of a pool, 1,000 of histories or 30 of a month."
    ),
    variant: str = option("standard", "NAME", "atomic, antichess and so on."),
    shape: str = option(
        "pool",
        "NAME",
        "pool (players who meet each other), histories (like personal exports) or month (like a dump).",
    ),
    clocks: bool = switch("Write a clock reading after each move, as a month does unasked."),
    no_clocks: bool = switch("Leave the clocks out of a month, which makes it quicker to write and to read."),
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
    traits: Mapping[str, Any] = options_of(World, defaults=False),
    seeded: Seeded,
    command: Command,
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

    from whatwins.api.provenance import with_provenance
    from whatwins.result import Provenance, Result
    from whatwins.sources.simulation.planting import named_planting, read_piece_values, read_planted_line
    from whatwins.sources.simulation.simulation import SHAPES, Simulation, write_simulation
    from whatwins.studies.pieces.settings import PiecesSettings
    from whatwins.studies.pieces.study import terms_of

    path, shape, seed = Path(output), one_of("shape", shape, SHAPES), seeded.seed
    variant = variant_named(variant) or one_of("variant", variant, VARIANTS)
    planting = named_planting(moves, variant, terms_of(variant, PiecesSettings()))
    if line is not None:
        planting = replace(planting, lines=[read_planted_line(text) for text in line])
    if piece_values is not None:
        planting = replace(planting, piece_values=read_piece_values(piece_values, planting.terms))
    if quick_wins is not None:
        planting = replace(planting, quick_wins=_in_one_form(quick_wins))
    if not isinstance(games, Integral) or not isinstance(players, Integral | None):
        raise UsageError("games and players must be whole numbers.")
    if players is None:
        players = SHAPES[shape].usual_players(games)
    behaviour = _world(world, shape, traits)
    clocks = clocks or behaviour.needs_clocks
    if clocks and no_clocks:
        raise UsageError("--no-clocks cannot go with --clocks, --clock-worth, --clock-moves or --hurry.")
    clocks = clocks or (shape == "month" and not no_clocks)
    simulation = Simulation(int(games), int(players), shape, behaviour, planting, seed, clocks)

    _check_output(path)
    with replacing(path) as draft, pa.output_stream(draft, _COMPRESSIONS.get(path.suffix.lower())) as file:
        truth, warnings = write_simulation(simulation, file)
    result = Result(
        "simulate",
        f"Simulated games: {DISPLAY_NAMES[variant]}",
        games,
        settings={
            "output": str(path),
            "players": players,
            "shape": shape,
            "clocks": clocks,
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
    return with_provenance(result, Provenance(command))


def _world(name: str, shape: str, traits: Mapping[str, Any]) -> World:
    world, traits = WORLDS[name], {trait: _in_one_form(value) for trait, value in traits.items()}
    if shape == "month":
        usual = {trait: getattr(world, trait) or share for trait, share in MONTH_TRAITS.items()}
        traits = usual | {trait: value for trait, value in traits.items() if value is not None}
    given: dict[str, Any] = {"draws" if one == "draw_share" else one: value for one, value in traits.items()}
    return replace(world, **{trait: value for trait, value in given.items() if value is not None})


def _in_one_form(number: Any) -> Any:
    """The games' ids depend on how each number is written, and a flag gives 100.0 where Python gives 100."""
    if not isinstance(number, Real):
        return number
    return int(float(number)) if float(number).is_integer() else float(number)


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

    from whatwins.games.schema import SIMULATED_MARK

    try:
        with pa.input_stream(path) as file:
            return SIMULATED_MARK.encode() in file.read(100)
    except OSError:
        return False
