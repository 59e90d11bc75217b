"""Numbered pictures, by which a test can tell where each example of a split came from."""

import gzip

import numpy as np

LABELS = np.arange(30, dtype=np.uint8) % 3


def pictures(*shape):
    """Picture n has n in its first pixel, and the label n % 3."""
    pixels = np.random.default_rng(0).integers(256, size=(30, *shape), dtype=np.uint8)
    pixels.reshape(30, -1)[:, 0] = np.arange(30)
    return pixels


def numbers(examples):
    return np.rint(examples.inputs.reshape(len(examples.labels), -1)[:, 0] * 255).astype(int)


def assert_holds(split, pixels, held_out):
    assert sorted(numbers(split.test)) == list(range(30 - held_out, 30))
    assert sorted(numbers(split.train)) == list(range(30 - held_out))
    for part in (split.train, split.test):
        assert (part.inputs.dtype, part.labels.dtype) == (np.float32, np.int32)
        np.testing.assert_allclose(part.inputs, pixels[numbers(part)] / 255, atol=1e-7)
        np.testing.assert_equal(part.labels, numbers(part) % 3)


def write_fashion(folder):
    folder.mkdir(parents=True, exist_ok=True)
    pixels = pictures(28, 28)
    for part, rows in (("train", slice(24)), ("t10k", slice(24, None))):
        for name, array in (("images-idx3", pixels[rows]), ("labels-idx1", LABELS[rows])):
            header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            (folder / f"{part}-{name}-ubyte.gz").write_bytes(
                gzip.compress(header + array.tobytes())
            )
    return pixels[..., None]
