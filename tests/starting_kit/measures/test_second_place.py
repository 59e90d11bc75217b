"""Algorithm 1 against a loop over single images."""

import numpy as np
import pytest
from scipy import ndimage

from starting_kit.measures.augmentation_robustness import (
    FIRST,
    SECOND,
    THIRD,
    Penalties,
    complexity,
)
from tests.starting_kit.networks import blobs, dataset_of, dense, normal, softmax

KERNEL = normal(25, 3)
INPUTS, LABELS = blobs(30, [5, 5, 1], 3)


def robustness(penalties):
    return complexity(
        dense(KERNEL, shape=[5, 5, 1]), dataset_of(INPUTS, LABELS), penalties=penalties
    )


def test_a_changed_prediction_costs_the_penalty_and_any_other_the_change_in_confidence():
    augmentations = {
        6: np.fliplr,
        3: lambda image: ndimage.sobel(image, axis=1, mode="mirror") / 4 + 0.5,
        2: lambda image: image + 0.5,
    }
    costs = []
    for image in INPUTS[..., 0]:
        p = softmax(image.ravel() @ KERNEL)
        for penalty, augment in augmentations.items():
            q = softmax(augment(image).ravel() @ KERNEL)
            costs.append(abs(p.max() - q[p.argmax()]) if q.argmax() == p.argmax() else penalty)
    assert min(costs) < 1 < max(costs)
    assert robustness(Penalties(flip=6, sobel=3, brightness=2)) == pytest.approx(
        sum(costs), rel=1e-5
    )


def test_saturation_does_nothing_to_grey_images():
    assert robustness(Penalties(saturation=1)) == 0
    assert robustness(Penalties(flip_and_saturation=6)) == robustness(Penalties(flip=6))


@pytest.mark.parametrize("name", ["crop", "cutout", "adversarial"])
def test_an_augmentation_counts_only_with_a_penalty(name):
    assert robustness(Penalties(**{name: 1})) > robustness(Penalties()) == 0


def test_the_default_is_the_third_of_three_sets_of_penalties():
    default = complexity(dense(KERNEL, shape=[5, 5, 1]), dataset_of(INPUTS, LABELS))
    assert [robustness(p) == default for p in (FIRST, SECOND, THIRD)] == [False, False, True]
