import pytest

import thyroview
from thyroview.simulation.ct.demo import demo_scan
from thyroview.simulation.ct.scan import write_scan


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's series as loaded from its files, its stack, and each nodule's voxels."""
    stack, nodules = demo_scan()
    folder = tmp_path_factory.mktemp("ct")
    write_scan(folder, stack, "Demo")
    return thyroview.load(folder)[0], stack, nodules
