import importlib
from pathlib import Path

import pytest


@pytest.fixture
def validity(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("validity")
