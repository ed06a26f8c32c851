import pytest
import services


@pytest.fixture(scope="session")
def hadoop(work):
    with services.hadoop(work / "hadoop") as started:
        yield started
