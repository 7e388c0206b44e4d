"""What a reader concludes from an effect, for comparing one fit's effects with another's."""

import numpy as np
import pandas as pd


def conclusion(effects: pd.DataFrame) -> pd.Series:
    """1 or -1 for an interval above or below zero, 0 for one across it, and NaN for none."""
    return np.trunc((np.sign(effects.lower) + np.sign(effects.upper)) / 2)
