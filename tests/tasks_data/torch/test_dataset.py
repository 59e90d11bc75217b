"""The training set as a PyTorch submission sees it."""

import pickle
import shutil
import tracemalloc

import numpy as np
import pytest

from tasks_data.storage.decoded import write_decoded
from tests.support.environments import require_torch

torch = require_torch()

from torch.utils.data import DataLoader, Subset, random_split  # noqa: E402

from tasks_data.torch.dataset import load_dataset  # noqa: E402

IMAGES = np.random.default_rng(0).normal(size=(10, 4, 5, 3)).astype(np.float32)
LABELS = np.arange(10) % 4
X, Y = torch.tensor(IMAGES).permute(0, 3, 1, 2), torch.tensor(LABELS)


@pytest.fixture
def load(tmp_path):
    """The folder is gone by the time the set is read."""

    def load(inputs, device="cpu"):
        folder = tmp_path / "decoded"
        folder.mkdir()
        write_decoded(folder, inputs, np.arange(len(inputs)) % 4, inputs.dtype.name)
        dataset = load_dataset(folder, device)
        shutil.rmtree(folder)
        return dataset

    return load


@pytest.fixture
def dataset(load):
    return load(IMAGES)


def assert_equal(found, expected):
    torch.testing.assert_close(tuple(found), tuple(expected), rtol=0, atol=0)


def joined(batches):
    return [torch.cat(parts) for parts in zip(*batches, strict=True)]


def test_items_are_channels_first_images_with_int64_labels_in_order(dataset):
    assert len(dataset) == 10
    assert_equal(dataset, zip(X, Y, strict=True))
    assert dataset[0][0].is_contiguous()


@pytest.mark.parametrize(
    ("shape", "order"),
    [((3,), (0, 1)), ((3, 2), (0, 1, 2)), ((2, 3, 4, 5), (0, 4, 1, 2, 3)), ((1, 2, 3, 2, 1), None)],
)
def test_only_images_and_volumes_change_their_layout(load, shape, order):
    inputs = np.random.default_rng(0).normal(size=(10, *shape)).astype(np.float32)
    dataset, expected = load(inputs), torch.tensor(inputs.transpose(order) if order else inputs)
    assert_equal(dataset[7], (expected[7], Y[7]))
    assert_equal(joined(dataset.batches(4)), (expected, Y))


def test_token_ids_are_int64(load):
    dataset, ids = load(np.arange(30, dtype=np.int32).reshape(10, 3)), torch.arange(30).view(10, 3)
    assert_equal(dataset[2], (ids[2], Y[2]))
    assert_equal(joined(dataset.batches(3)), (ids, Y))


@pytest.mark.parametrize(
    "index",
    [-1, np.int32(3), torch.tensor(3), slice(2, 9, 3), [4, 1], np.array([4]), torch.tensor([4, 1])],
    ids=repr,
)
def test_it_is_indexed_as_tensors_are(dataset, index):
    assert_equal(dataset[index], (X[index], Y[index]))


@pytest.mark.parametrize(
    ("index", "error"), [(10, IndexError), (-11, IndexError), (1.0, TypeError)]
)
def test_a_bad_index_is_refused(dataset, index, error):
    with pytest.raises(error):
        dataset[index]


@pytest.mark.parametrize(("size", "lengths"), [(4, [4, 4, 2]), (np.int64(5), [5, 5]), (99, [10])])
def test_batches_are_in_order_and_channels_last_in_memory(dataset, size, lengths):
    batches = dataset.batches(size)
    assert len(batches) == len(lengths)
    assert [len(x) for x, _ in batches] == lengths
    assert all(x.is_contiguous(memory_format=torch.channels_last) for x, _ in batches)
    assert_equal(joined(batches), (X, Y))


def test_a_look_at_the_first_batch_leaves_later_loops_whole(dataset):
    batches = dataset.batches(4)
    next(iter(batches))
    assert_equal(joined(batches), (X, Y))


def test_next_goes_through_the_batches_and_a_loop_after_it_is_refused(dataset):
    batches = dataset.batches(4)
    assert_equal(joined([next(batches) for _ in range(3)]), (X, Y))
    assert next(batches, None) is None
    with pytest.raises(TypeError, match="A loop cannot follow next"):
        list(batches)


def test_batches_are_on_the_device_and_items_on_the_cpu(load):
    dataset = load(IMAGES, "meta")
    assert [tensor.device.type for tensor in next(iter(dataset.batches(2)))] == ["meta", "meta"]
    assert [tensor.device.type for tensor in dataset[0]] == ["cpu", "cpu"]


@pytest.mark.parametrize("size", [0, -1, 2.5, "8", None, True, torch.tensor(2.5)], ids=repr)
def test_a_bad_size_is_refused_at_once(dataset, size):
    with pytest.raises(ValueError, match="size must be a whole number of 1 or more"):
        dataset.batches(size)


def test_changing_what_was_read_does_not_change_the_set(dataset):
    for x, y in (dataset[0], dataset[:3], dataset[[5]], *dataset.batches(4), *dataset.batches(10)):
        x += 1
        y += 1
        x.requires_grad_()
    assert_equal(joined(dataset.batches(4)), (X, Y))
    assert not dataset[0][0].requires_grad


def test_the_arrays_are_in_the_tasks_layout_and_read_only(dataset):
    np.testing.assert_equal([dataset.inputs, dataset.labels], [IMAGES, LABELS])
    with pytest.raises(ValueError, match="read-only"):
        dataset.inputs[0] = 0


def test_a_pass_does_not_copy_the_set(load):
    inputs = np.ones((2000, 16, 16, 3), np.float32)
    dataset = load(inputs)
    tracemalloc.start()
    try:
        assert sum(len(x) for x, _ in dataset.batches(20)) == 2000
        assert 20 * inputs[0].nbytes <= tracemalloc.get_traced_memory()[1] < inputs.nbytes / 10
    finally:
        tracemalloc.stop()


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize("workers", [0, 2])
def test_a_data_loader_reads_it(dataset, workers):
    assert_equal(joined(DataLoader(dataset, batch_size=4, num_workers=workers)), (X, Y))


def test_subsets_and_copies(dataset):
    chosen = torch.tensor([7, 2, 9])
    assert_equal(joined(DataLoader(Subset(dataset, chosen), 2)), (X[chosen], Y[chosen]))
    part, _ = random_split(dataset, [6, 4], torch.Generator().manual_seed(0))
    assert_equal(joined(DataLoader(part, 4)), (X[part.indices], Y[part.indices]))
    assert_equal(joined(pickle.loads(pickle.dumps(dataset)).batches(4)), (X, Y))
