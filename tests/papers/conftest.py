from importlib.util import find_spec

import pytest


@pytest.fixture(scope="session")
def train_extra(require):
    require(find_spec("tensorflow") and find_spec("tf2onnx"), "the train extra is not installed")
