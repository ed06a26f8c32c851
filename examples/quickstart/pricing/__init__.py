import json
from pathlib import Path

import numpy as np
import pandas as pd

RATES = json.loads(Path(__file__).with_name("rates.json").read_text())


def with_tax(net: pd.Series, country: pd.Series) -> pd.Series:
    return np.round(net * (1 + country.map(RATES)), 2)
