import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

# Tests never log in, and the processes that they start share few cores.
os.environ["WANDB_MODE"] = "offline"
os.environ["WANDB_ERROR_REPORTING"] = "false"
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.pop("PARACAP_DATA", None)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets."""
    folder = os.environ.get("PARACAP_TEST_DATA")
    if not folder:
        pytest.skip("PARACAP_TEST_DATA does not name the folder of real data")
    return Path(folder)
