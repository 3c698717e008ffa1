import pytest

import servers


@pytest.fixture(scope="package")
def s3():
    with servers.running("s3") as options:
        yield options
