import os
from pathlib import Path

import pytest

# Whatever a test starts stays on loopback.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"


@pytest.fixture(scope="session")
def data():
    """Other people's maps, bags and demonstrations, where EPUCK_RL_DATA names a folder of them."""
    if "EPUCK_RL_DATA" not in os.environ:
        pytest.skip("EPUCK_RL_DATA is not set")
    return Path(os.environ["EPUCK_RL_DATA"])
