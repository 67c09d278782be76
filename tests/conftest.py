import json
import os
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from evalstats.cli.main import main

os.environ["MPLBACKEND"] = "Agg"
settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        absent = pytest.fail if os.environ.get("CI") else pytest.skip
        absent("the public data sets are not in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def sms(data):
    files = ("sms_results.csv", "sms_results_knn.csv")
    return pd.concat([pd.read_csv(data / "sms" / name) for name in files], axis=1)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def refusal(self):
        assert (self.status, self.out) == (2, "")
        assert self.err.count("\n") == 1
        return self.err


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command in an empty folder. Text is split on spaces; paths are kept whole."""
    monkeypatch.chdir(tmp_path)

    def run(*parts):
        words = [w for p in parts for w in (p.split() if isinstance(p, str) else [str(p)])]
        return Outcome(main(words), *capsys.readouterr())

    return run
