import numpy as np
import pandas as pd
import pytest

from ogive.analysis.request import Request
from ogive.analysis.screening.screen import screen
from ogive.data.reading.read import type_frame


class Screened:
    def __init__(self, data, target="y", **options):
        self.found = screen(type_frame(data).frame, Request(target=target, **options), 1)
        self.sample, self.suspects = self.found.sample, self.found.suspects
        self.roles = {name: given.role for name, given in self.found.roles.items()}
        self.leaks = {name for name, role in self.roles.items() if role == "leak"}
        self.terms = self.sample.design.term_labels
        self.said = " ".join(notice.worded(False) for notice in self.found.notices)


@pytest.fixture
def screened():
    return Screened


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def plain(random):
    x, z = random.normal(size=(2, 300))
    return pd.DataFrame({"x": x, "z": z, "y": 2 * x + random.normal(size=300)})
