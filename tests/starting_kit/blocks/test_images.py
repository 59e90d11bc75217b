import colorsys

import numpy as np
import pytest
import tensorflow as tf

from starting_kit.blocks import images
from tests.starting_kit.networks import blobs, normal

RGBA, _ = blobs(3, [4, 5, 4], 3)


def test_recolouring_agrees_with_colorsys_and_spares_the_fourth_channel():
    factors, turns = np.array([0.5, 1, 9]), np.array([0.3, -0.4, 0])
    changed = images.recolour(RGBA, saturation=factors, hue=turns)
    for pixel in np.ndindex(RGBA.shape[:3]):
        h, s, v = colorsys.rgb_to_hsv(*RGBA[pixel][:3])
        rgb = colorsys.hsv_to_rgb((h + turns[pixel[0]]) % 1, min(1, s * factors[pixel[0]]), v)
        np.testing.assert_allclose(changed[pixel], [*rgb, RGBA[pixel][3]], atol=1e-5)


def test_flip_contrast_and_sobel_agree_with_tensorflow():
    flipped = images.flip(RGBA, where=np.array([True, False, True]))
    np.testing.assert_equal(flipped[1], RGBA[1])
    np.testing.assert_equal(flipped[::2], tf.image.flip_left_right(RGBA[::2]).numpy())
    contrast, edges = tf.image.adjust_contrast(RGBA, 0.7), tf.image.sobel_edges(tf.constant(RGBA))
    np.testing.assert_allclose(images.scale_contrast(RGBA, 0.7), contrast, atol=1e-6)
    np.testing.assert_allclose(images.sobel(RGBA), edges[..., 1], atol=1e-6)


def test_zoom_flattens_a_ramp_even_by_less_than_a_pixel():
    ramp = np.float32(np.add.outer(np.linspace(-1, 1, 8), np.linspace(-3, 3, 6)))[:, :, None]
    zoomed = images.zoom(np.stack([ramp, ramp]), np.array([0.9, 1]))
    np.testing.assert_allclose(zoomed, [0.9 * ramp, ramp], atol=1e-5)


@pytest.mark.parametrize(("height", "width", "shortest"), [(32, 32, 2), (8, 16, 1)])
def test_erasing_zeroes_one_rectangle_of_any_allowed_size_anywhere(height, width, shortest):
    ones = np.ones((2000, height, width, 1), np.float32)
    erased = images.erase(ones, 0.006, np.random.default_rng(0))[..., 0] == 0
    rows, columns = erased.any(axis=2), erased.any(axis=1)
    np.testing.assert_equal(erased, rows[:, :, None] & columns[:, None, :])
    assert set(rows.sum(axis=1)) == set(range(shortest, height))
    assert set(columns.sum(axis=1)) == set(range(shortest, width))
    assert erased.any(axis=0).all()


def test_recolouring_agrees_with_tensorflow_on_grey_black_and_standardized_pixels():
    pixels = np.concatenate([normal(200, 3), np.float32([[0, 0, 0], [1, 1, 1], [1, 1, 0]])])
    h, s, v = tf.unstack(tf.image.rgb_to_hsv(pixels), axis=-1)
    expected = tf.image.hsv_to_rgb(tf.stack([(h - 0.2) % 1, tf.minimum(1.3 * s, 1), v], axis=-1))
    changed = images.recolour(pixels[None, None], saturation=1.3, hue=-0.2)
    np.testing.assert_allclose(changed[0, 0], expected, atol=1e-5, strict=True)


def test_zooming_in_and_out_agrees_with_tensorflow():
    fractions = np.array([0.37, 1, 1.6])
    boxes = 0.5 + np.outer(fractions, [-0.5, -0.5, 0.5, 0.5])
    expected = tf.image.crop_and_resize(RGBA, boxes, [0, 1, 2], RGBA.shape[1:3])
    np.testing.assert_allclose(images.zoom(RGBA, fractions), expected, atol=1e-6, strict=True)


@pytest.mark.parametrize("sides", [[9], [8, 6], [2, 7], [5, 1, 6]])
def test_pooling_agrees_with_tensorflow(sides):
    maps = normal(2, *sides, 3)
    np.testing.assert_equal(images.max_pool(maps, 4), tf.nn.max_pool(maps, 4, 4, "SAME").numpy())
