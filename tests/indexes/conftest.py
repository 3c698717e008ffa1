import warnings

import pytest

import lancecompact


@pytest.fixture(autouse=True)
def no_index_is_weakened_unasked():
    with warnings.catch_warnings():
        warnings.simplefilter("error", lancecompact.IndexWarning)
        yield
