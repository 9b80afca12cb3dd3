"""Which of many tests to believe."""

import numpy as np


def discoveries(p_values: np.ndarray, false_share: float) -> np.ndarray:
    """Benjamini and Hochberg's rule: of those marked, `false_share` or fewer are expected to be false.

    SciPy's would take longer to import than a small study takes.
    """
    ordered = np.sort(p_values)
    passing = ordered[ordered <= false_share * np.arange(1, len(ordered) + 1) / len(ordered)]
    return p_values <= passing.max(initial=-1)
