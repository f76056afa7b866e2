import os
from pathlib import Path

import pytest

# Whatever a test starts stays on loopback.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ.setdefault("ROS_DOMAIN_ID", str(30 + os.getpid() % 60))


@pytest.fixture(scope="session")
def data():
    """Other people's maps, bags and demonstrations, where EPUCK_RL_DATA names a folder of them."""
    if "EPUCK_RL_DATA" not in os.environ:
        pytest.skip("EPUCK_RL_DATA is not set")
    return Path(os.environ["EPUCK_RL_DATA"])


@pytest.fixture
def out(tmp_path):
    """A run's folder that does not exist yet."""
    return tmp_path / "run"
