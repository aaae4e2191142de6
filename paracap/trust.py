"""Whether code that a model or a checkpoint names may be run."""

import os

VARIABLE = "PARACAP_TRUST_REMOTE_CODE"  # set by the flag, so that a run's other processes inherit it
FLAG = "--trust-remote-code"


def trusts_remote_code() -> bool:
    return os.environ.get(VARIABLE) == "1"
