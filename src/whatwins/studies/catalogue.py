"""The list of studies. Each is a folder here, with its options in settings.py, entered by study.py."""

from importlib import import_module
from typing import TYPE_CHECKING

from whatwins.studies.shared.settings import StudySettings

if TYPE_CHECKING:
    from whatwins.games.selection import Selection
    from whatwins.result import Result

_SETTINGS = {
    "player": "PlayerSettings",
    "momentum": "MomentumSettings",
    "ranking": "RankingSettings",
    "calibration": "CalibrationSettings",
    "openings": "OpeningSettings",
    "pieces": "PiecesSettings",
    "worth": "WorthSettings",
    "mates": "MatesSettings",
    "summary": "SummarySettings",
}
STUDIES: dict[str, type[StudySettings]] = {
    name: getattr(import_module(f"whatwins.studies.{name}.settings"), settings)
    for name, settings in _SETTINGS.items()
}


def run_study(name: str, selection: "Selection", settings: StudySettings) -> "Result":
    return import_module(f"whatwins.studies.{name}.study").study(selection, settings)
