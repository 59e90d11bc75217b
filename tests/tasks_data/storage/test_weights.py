import h5py
import numpy as np
import pytest

from tasks_data.storage.weights import map_weights, read_weights

VALUES = np.arange(24).reshape(2, 3, 4)
STORED = {
    "single": {"data": VALUES.astype("f4")},
    "three_bytes": {"data": np.arange(3, dtype="u1")},
    "unaligned": {"data": VALUES.astype("f8")},
    "big_endian": {"data": VALUES.astype(">f4")},
    "compressed": {"data": VALUES.astype("f4"), "compression": "gzip"},
    "never_written": {"shape": (3,), "dtype": "f4", "fillvalue": 7},
    "scalar": {"data": np.float32(5)},
    "booleans": {"data": VALUES > 9},
}


@pytest.mark.parametrize("read", [read_weights, map_weights])
@pytest.mark.parametrize("userblock_size", [0, 512])
def test_weights_are_what_h5py_reads_however_they_are_stored(tmp_path, read, userblock_size):
    with h5py.File(path := tmp_path / "weights.hdf5", "w", userblock_size=userblock_size) as file:
        file.attrs["layer_names"] = ["layer"]
        file.create_group("layer").attrs["weight_names"] = list(STORED)
        expected = [file["layer"].create_dataset(name, **how)[...] for name, how in STORED.items()]
    before = path.read_bytes()
    for found, wanted in zip(read(path), expected, strict=True):
        assert type(found) is np.ndarray and found.flags.aligned
        np.testing.assert_array_equal(found, wanted, strict=True)
        found[...] = 0
    assert path.read_bytes() == before
