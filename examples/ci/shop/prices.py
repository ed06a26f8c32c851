from pathlib import Path

import yaml


def gross(net: float, country: str) -> float:
    rates = yaml.safe_load(Path("conf/rates.yaml").read_text())
    return round(net * (1 + rates[country]), 2)
