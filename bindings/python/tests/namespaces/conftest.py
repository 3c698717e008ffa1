import pytest

import servers

from .lake import Lake


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "lake")


@pytest.fixture(scope="package")
def s3():
    """The storage options of an S3 server, whose bucket is named bucket."""
    with servers.running("s3") as options:
        yield options
