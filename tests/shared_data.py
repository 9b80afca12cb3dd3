"""Real games live outside the project; tests that need them skip without."""

from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")

# Unlike the games, these are not published, so a contributor may well have the games without them.
needs_references = pytest.mark.skipif(
    not all((SHARED / folder).is_dir() for folder in ("cases", "reference", "released")),
    reason="the maintainers' reference files in ../shared are absent",
)
