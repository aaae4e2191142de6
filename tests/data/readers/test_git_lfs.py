import pytest

import paracap
from paracap import ParacapError
from paracap.data.features import read_features
from paracap.data.store import Store
from tests.data.samples import write


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("best.ckpt", paracap.load),
        ("store/data.mdb", lambda path: Store(path.parent)),
        ("features/17.npy", lambda path: list(read_features(path.parent))),
    ],
)
def test_a_pointer_is_named_as_one(tmp_path, name, read):
    with pytest.raises(ParacapError, match=f"{name}: this is a Git LFS pointer"):
        read(write(tmp_path / name, "version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 9\n"))
