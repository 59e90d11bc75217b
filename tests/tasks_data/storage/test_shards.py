import numpy as np
import pytest

from tasks_data.base.errors import TaskError
from tasks_data.storage.decoded import decode, map_decoded
from tasks_data.storage.shards import write_shard

INPUTS = np.random.default_rng(0).normal(size=(12, 3, 2)).astype(np.float32)
LABELS = np.arange(12)


def test_shards_decode_to_what_was_written_in_order(tmp_path):
    shards = [tmp_path / name for name in "abc"]
    for shard, part in zip(shards, (slice(5), slice(0), slice(5, None)), strict=True):
        write_shard(shard, INPUTS[part], LABELS[part])
    decode(shards, tmp_path)
    inputs, labels = map_decoded(tmp_path)
    assert (inputs.dtype, labels.dtype) == (np.float32, np.int32)
    assert np.array_equal(inputs, INPUTS)
    assert np.array_equal(labels, LABELS)


def test_any_damaged_byte_and_any_cut_is_reported(tmp_path):
    shard = tmp_path / "shard_0.tfrecord"
    write_shard(shard, INPUTS[:1], LABELS[:1])
    sound = shard.read_bytes()
    for at in range(len(sound)):
        for content in (sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :], sound[: at or 1]):
            shard.write_bytes(sound + content)
            with pytest.raises(TaskError, match=r"shard_0.tfrecord, record 2: .*(damaged|short)"):
                decode([shard], tmp_path)


def test_inputs_of_two_shapes_and_no_inputs_are_refused(tmp_path):
    write_shard(tmp_path / "a", INPUTS, LABELS)
    write_shard(tmp_path / "b", INPUTS[:, :2], LABELS)
    with pytest.raises(TaskError, match=r"b, record 1: .*\(2, 2\), not \(3, 2\)"):
        decode([tmp_path / "a", tmp_path / "b"], tmp_path)
    with pytest.raises(TaskError, match="no training examples"):
        decode([], tmp_path)
