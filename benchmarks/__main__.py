"""Run every benchmark beside its peers, one after another."""

import subprocess
import sys
from pathlib import Path

from benchmarks.measure import arguments

SCRIPTS = [
    path.stem
    for path in sorted(Path(__file__).parent.glob("[!_]*.py"))
    if "__main__" in path.read_text(encoding="utf-8")
]

parser = arguments(__doc__)
parser.add_argument("names", nargs="*", help=f"any of: {', '.join(SCRIPTS)}")
options = parser.parse_args()
failed = []
for name in options.names or SCRIPTS:
    print(f"\n== {name}", flush=True)
    flags = ["--quick"] if options.quick else []
    if subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *flags]):
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
