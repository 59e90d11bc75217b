"""What every measure promises, whatever it computes."""

import importlib
import inspect
import math

import numpy as np
import pytest
import tensorflow as tf
import tf_keras as keras

from ingestion_program.contract.reading import read_submission
from starting_kit.blocks import passes
from starting_kit.catalog import measure_names, measure_path
from starting_kit.measures.augmentation_robustness import Penalties
from tests.starting_kit import networks
from tests.starting_kit.networks import blobs, convolutional, dataset_of

NEED_IMAGES = {"augment_margin", "augmentation_robustness"}
USE_NO_DATA = {
    *("distance_from_init", "parameter_count", "path_norm", "power_law_alpha"),
    *("vc_dimension", "weight_norm"),
}
FEWER = {
    "groups": 2,
    "graphs": 2,
    "batches": 2,
    "bisections": 2,
    "points": 16,
    "directions": 3,
    "refinements": 0,
    "new_examples": 40,
}
every_measure = pytest.mark.parametrize("name", measure_names())
measures_that_use_data = pytest.mark.parametrize("name", sorted(set(measure_names()) - USE_NO_DATA))


def run(name, model, dataset, **options):
    complexity = importlib.import_module(f"starting_kit.measures.{name}").complexity
    accepted = inspect.signature(complexity).parameters
    object.__setattr__(model, "initial_weights", [w / 2 for w in model.get_weights()])
    keras.utils.set_random_seed(0)
    return complexity(
        model, dataset, **{k: v for k, v in (FEWER | options).items() if k in accepted}
    )


def images(channels, classes, count, family=convolutional):
    shape = [6, 5, channels]
    return family(shape, classes), dataset_of(*blobs(count, shape, classes))


def zero_weights():
    model, dataset = images(1, 3, 12)
    model.set_weights([np.zeros_like(w) for w in model.get_weights()])
    return model, dataset


def vectors():
    return networks.dense(networks.normal(3, 2)), dataset_of(*blobs(12, [3], 2))


def tokens():
    ids = np.random.default_rng(0).integers(20, size=(12, 5))
    dataset = tf.data.Dataset.from_tensor_slices((np.int32(ids), np.int32(np.arange(12) % 2)))
    return networks.text(5, 20, 2), dataset


CASES = {
    "grey, 2 classes": lambda: images(1, 2, 12),
    "4 channels, 102 classes of one or two": lambda: images(4, 102, 110),
    "skip connections": lambda: images(3, 3, 12, networks.resnet),
    "every weight 0": zero_weights,
    "vectors, one layer": vectors,
    "text": tokens,
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    return CASES[request.param]()


@every_measure
def test_it_is_a_submission_by_itself(name):
    assert list(read_submission(measure_path(name)).files) == ["complexity.py"]


@every_measure
def test_it_gives_a_number_and_leaves_the_model_as_it_was(name, case):
    model, dataset = case
    before = model.get_weights()
    if name in NEED_IMAGES and len(model.input.shape) != 4:
        with pytest.raises(ValueError, match=f"{name} needs images"):
            run(name, model, dataset)
    else:
        value = run(name, model, dataset)
        assert type(value) is float and math.isfinite(value)
    np.testing.assert_equal(model.get_weights(), before)


@pytest.mark.parametrize("name", sorted(USE_NO_DATA))
def test_a_measure_of_the_weights_alone_needs_no_dataset(name):
    assert run(name, convolutional([6, 5, 3], 3), None) > 0


@measures_that_use_data
def test_its_value_does_not_depend_on_the_size_of_batches(name, monkeypatch):
    sizes = []

    def record_size(inputs):
        sizes.append(inputs.shape[0])
        return inputs

    model = networks.sequential(
        [6, 5, 3],
        ("Activation", {"activation": "linear"}),
        ("Conv2D", {"filters": 4, "kernel_size": 3, "activation": "relu"}),
        ("Flatten", {}),
        ("Dense", {"units": 3}),
    )
    model.layers[0].activation = record_size
    dataset = dataset_of(networks.normal(15, 6, 5, 3), np.arange(15) % 3)
    options = {
        "penalties": Penalties(flip=6, sobel=3),  # Random augmentations are drawn batch by batch.
        "batch_size": 8,  # optimization_variance never splits the batch of a training step.
        # These keep sharpness, spectrum and spectral_norm_margin sensitive to the model's outputs.
        "bisections": 10,
        "h": 4.0,
        "percentile": 90,
    }

    def value_and_largest_batch():
        sizes.clear()
        return run(name, model, dataset, **options), max(sizes)

    whole, largest = value_and_largest_batch()
    assert whole != 0 and largest > 11
    monkeypatch.setattr(passes, "MAX_BATCH_SIZE", 11)
    assert value_and_largest_batch() == (pytest.approx(whole, rel=1e-3, abs=0), 11)


@measures_that_use_data
def test_it_reads_no_more_of_a_larger_training_set(name):
    model = networks.dense(networks.normal(4, 2), shape=[2, 2, 1])
    reads = tf.Variable(0)

    def example(index):
        with tf.control_dependencies([reads.assign_add(1)]):
            return tf.fill([2, 2, 1], tf.cast(index % 7, tf.float32)), tf.cast(index % 2, tf.int32)

    few = {"samples": 20, "vertices": 20, "per_class": 10, "group_size": 20, "batch_size": 20}
    run(name, model, tf.data.Dataset.range(100_000).map(example), **few)
    assert 0 < reads.numpy() <= 1400  # dbi_mixup takes the most: ten groups of 120 and ten of 20
