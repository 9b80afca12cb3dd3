"""`calibration`, `openings` and `pieces` on 10 million Atomic games, beside the cost of importing them.

They are run apart, and then together as a report runs them, on one read of the store.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import WHATWINS, Cost, arguments, command_cost

STUDIES = ("calibration", "openings", "pieces")
TOGETHER = """
import sys
from whatwins.api.loading import open_selection
from whatwins.studies.openings.settings import OpeningSettings
from whatwins.studies.report.study import regressions

with open_selection([sys.argv[1]], {"jobs": 1}) as selection:
    for outcome in regressions(selection, OpeningSettings()):
        assert not isinstance(outcome, str), outcome
"""


def costs(folder: Path, games: int) -> dict[str, Cost]:
    file, store = folder / f"{games}.pgn.zst", folder / str(games)
    command_cost(*WHATWINS, "simulate", "-o", file, "--variant", "atomic", "--games", games)
    measured = {"import": command_cost(*WHATWINS, "import", file, "--store", store, "--jobs", 1)}
    file.unlink()
    measured |= {study: command_cost(*WHATWINS, study, store, "--jobs", 1) for study in STUDIES}
    return measured | {"together": command_cost(sys.executable, "-c", TOGETHER, store)}


def main() -> None:
    games = 200_000 if arguments(__doc__).parse_args().quick else 10_000_000
    with TemporaryDirectory() as folder:
        costs(Path(folder), 2_000)  # compiles whatever is not yet compiled
        measured = costs(Path(folder), games)
    print(f"{games:,} simulated Atomic games, one thread")
    for command, cost in measured.items():
        print(f"{command:12} {cost.cpu_seconds:6.1f} CPU s {cost.peak_megabytes:6.0f} MB")
    importing = measured.pop("import").cpu_seconds
    apart = sum(measured[study].cpu_seconds for study in STUDIES) / importing
    together = measured["together"].cpu_seconds / importing
    peak = max(cost.peak_megabytes for cost in measured.values())
    print(f"Apart they cost {apart:.2f} of the import, and together {together:.2f} (target: at most 0.7)")
    print(f"Peak memory {peak:,.0f} MB (target: under 2,000)")


if __name__ == "__main__":
    main()
