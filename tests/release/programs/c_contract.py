"""The release's tests of its C contract, on the program in CONTRACT. Its pytest runs this, with its helpers."""

import os

import pytest
import test_c

import lancecompact

lancecompact.__version__ = os.environ["VERSION"]


@pytest.fixture
def contract():
    return os.environ["CONTRACT"]


globals().update(
    (name, test)
    for name, test in vars(test_c).items()
    if name.startswith("test_") and "contract" in test.__code__.co_varnames
)
