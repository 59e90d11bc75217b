"""The public datasets, from small files in their publishers' formats."""

import gzip
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

from tasks_data.base.errors import InputError
from tasks_data.training.datasets import load_split
from tasks_data.training.settings import Data
from tasks_data.training.sources import public
from tests.tasks_data.training.pictures import (
    LABELS,
    assert_holds,
    pictures,
    write_fashion,
)


def test_fashion_mnist_from_a_local_copy(tmp_path):
    pixels = write_fashion(tmp_path)
    packed = tmp_path / "t10k-labels-idx1-ubyte.gz"
    packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    packed.unlink()
    assert_holds(load_split(Data(dataset="Fashion-MNIST", path=tmp_path)), pixels, 6)
    packed.with_suffix("").write_text("<html>Not found</html>")
    with pytest.raises(InputError, match="t10k-labels-idx1-ubyte is not an IDX file"):
        public.fashion_mnist(tmp_path)


@pytest.mark.parametrize("suffix", ["", ".bin"])
def test_cifar10_in_both_its_formats(tmp_path, suffix):
    pixels, folder = pictures(32, 32, 3), tmp_path / "cifar-10-batches"
    folder.mkdir()
    planes = pixels.transpose(0, 3, 1, 2).reshape(6, 5, -1)
    names = [*(f"data_batch_{n}" for n in range(1, 6)), "test_batch"]
    for name, data, labels in zip(names, planes, LABELS.reshape(6, 5), strict=True):
        pickled = pickle.dumps({b"data": data.copy(), b"labels": labels.tolist()}, protocol=4)
        binary = np.column_stack([labels, data]).tobytes()
        (folder / f"{name}{suffix}").write_bytes(binary if suffix else pickled)
    assert_holds(load_split(Data(dataset="cifar10", path=tmp_path)), pixels, 5)

    archive = Path(
        shutil.make_archive(tmp_path / "a/cifar-10-python", "gztar", tmp_path, folder.name)
    )
    for path in (archive, archive.parent):
        assert_holds(load_split(Data(dataset="cifar10", path=path)), pixels, 5)
    archive.write_bytes(archive.read_bytes()[:20_000])
    with pytest.raises(InputError, match=r"tar\.gz is not an archive of CIFAR-10"):
        public.cifar10(archive)
    (folder / f"data_batch_3{suffix}").unlink()
    shutil.make_archive(tmp_path / "a/cifar-10-python", "gztar", tmp_path, folder.name)
    with pytest.raises(InputError, match="it lacks data_batch_3"):
        public.cifar10(archive)


def test_banking77_keeps_its_own_test_set_and_learns_no_word_from_it(tmp_path):
    rows = [f'"Card {n}, please?",{"Lost" if n % 2 else "new"}' for n in range(12)]
    (tmp_path / "train.csv").write_text("\n".join(["text,category", *rows]))
    (tmp_path / "test.csv").write_text("text,category\n" + "stolen card,lost\n" * 3)
    split = load_split(Data(dataset="banking77", path=tmp_path, length=3))
    assert (split.class_names, len(split.train.labels)) == (("lost", "new"), 12)
    assert split.test.inputs.tolist() == [[1, split.tokens.index("card"), 0]] * 3


@pytest.mark.parametrize("ending", ["\n", "\r\n", ",\n\n"])
def test_letter_is_standardized(tmp_path, ending):
    rows = [",".join(["AB"[n % 2], str(10 * (n % 2)), *["7"] * 15]) for n in range(20)]
    (tmp_path / "letter-recognition.data").write_bytes(ending.join(rows).encode("utf-8-sig"))
    source = public.letter(tmp_path)
    assert (source.class_names, source.inputs.dtype) == (("A", "B"), np.float32)
    assert source.inputs.tolist() == [[2 * label - 1] + [0] * 15 for label in source.labels]


@pytest.mark.parametrize(
    "line", ["A,1,2", "Letter" + ",1" * 16, "A," + ",1" * 16, "A,x" + ",1" * 15]
)
def test_a_wrong_line_of_letter_is_named(tmp_path, line):
    (tmp_path / "letter.csv").write_text(f"A{',1' * 16}\n{line}\n")
    with pytest.raises(InputError, match="line 2 is not a letter and 16 whole numbers"):
        public.letter(tmp_path / "letter.csv")


def test_parts_that_do_not_go_together_are_named(tmp_path):
    write_fashion(tmp_path)
    header = bytes([0, 0, 8, 3]) + np.array([6, 1, 1], ">u4").tobytes()
    (tmp_path / "t10k-images-idx3-ubyte").write_bytes(header + bytes(6))
    with pytest.raises(InputError, match=r"uint8\[24, 28, 28\], t10k is uint8\[6, 1, 1\]"):
        public.fashion_mnist(tmp_path)


def test_whatever_a_library_raises_at_a_file_is_our_error(tmp_path):
    for name in ("test_batch", "data_batch_1"):
        (tmp_path / name).write_bytes(pickle.dumps({b"data": "pixels", b"labels": [0]}))
    with pytest.raises(InputError, match="data_batch_1 is not a batch of CIFAR-10: 'str' object"):
        public.cifar10(tmp_path)


def test_a_pickle_cannot_call_anything(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for name in ("test_batch", "data_batch_1"):
        (tmp_path / name).write_bytes(pickle.dumps(Trap()))
    with pytest.raises(InputError, match=r"not a batch of CIFAR-10: it names posix\.mkdir"):
        load_split(Data(dataset="cifar10", path=tmp_path))
    assert not (tmp_path / "ran").exists()
