"""Models and logs that the tests share. The tests run against the installed package."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import cotangent

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures/v2"
COMMAND = Path(sys.executable).with_name("cotangent")
PENDULUM = {
    "state": [{"kind": "revolute", "position": ["theta"], "velocity": ["omega"]}],
    "ports": {"actuation": ["tau"]},
}
# Settings that make a fit take a moment.
QUICK = {"model": {"kind": "smm", "search": False}, "train": {"steps": 40, "refine": "none"}}


def command(*arguments):
    """Runs the command that the wheel installs, and returns what it printed."""
    done = subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def log():
    return pd.read_csv(ROOT / "data/pendulum.csv")


@pytest.fixture(scope="session")
def pendulum(log):
    """A good model of the pendulum, without hidden entries."""
    return cotangent.fit(log, model={"kind": "smm", "search": False}, **PENDULUM)


@pytest.fixture(scope="session")
def actuator():
    """A stored model with a delay, a lag and other hidden entries."""
    return cotangent.load(FIXTURES / "actuator")
