import os
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


def unavailable(reason):
    """Skip for a user who lacks something; fail in CI, which must have everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def require():
    """`require(condition, reason)` guards a test that needs an outside program or an extra."""
    return lambda condition, reason: None if condition else unavailable(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of public data: tn5000, ddti, ct and dicom."""
    folder = os.environ.get("THYROVIEW_DATA")
    if not folder or not Path(folder).is_dir():
        unavailable("set THYROVIEW_DATA to the folder of public data sets")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Keep every test out of the user's own store."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("THYROVIEW_HOME", str(folder))
    return folder
