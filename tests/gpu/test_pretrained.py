"""The `pretrained` recipe on a CUDA device, with tiny bases of random weights."""

import pytest

from tests.gpu.test_one_gpu import SAME, TOLERANCES, assert_like, on_gpu
from tests.pretrained.conftest import album, bases, stores  # noqa: F401
from tests.pretrained.runs import fine_tune


def settings(flags):
    return dict(flag.removeprefix("--").split("=") for flag in flags)


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize(("family", "bfloat16"), [("idefics3", False), ("smolvlm", True), ("llava", False)])
def test_both_phases_run_and_the_first_has_the_cpus_losses(family, bfloat16, precision, stores, tmp_path):  # noqa: F811
    expected = fine_tune(stores[family], tmp_path / "cpu", **settings(SAME))
    flags = [
        *SAME,
        *on_gpu(precision),
        "--reward=IncrementalReward",
        f"--model.bfloat16={str(bfloat16).lower()}",
    ]
    run = fine_tune(stores[family], tmp_path / "gpu", **settings(flags))
    assert_like(run, expected, TOLERANCES["bf16-mixed" if bfloat16 else precision])
