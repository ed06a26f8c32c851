import pytest
import services


@pytest.fixture(scope="session")
def hadoop(work):
    with services.hadoop(work / "hadoop", hidden=[work / "checkouts", work / "cache"]) as started:
        yield started
