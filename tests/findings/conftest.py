import pytest

from thyroview.findings.casebook import Casebook


@pytest.fixture
def casebook():
    with Casebook() as opened:
        yield opened
