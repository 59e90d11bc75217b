"""A user's image folders as a recipe's dataset."""

import zlib

import numpy as np
import pytest
from PIL import Image

from tasks_data.base.errors import InputError
from tasks_data.training.datasets import load_split
from tasks_data.training.settings import Data
from tasks_data.training.sources.images import read_image_folders
from tests.tasks_data.training.pictures import assert_holds, pictures


def test_image_folders_as_people_keep_them(tmp_path):
    pixels = pictures(6, 6, 3)
    pixels[1] = pixels[1, ..., :1]
    for number, picture in enumerate(pixels):
        folder = tmp_path / ("train" if number < 21 else "Test") / "abc"[number % 3]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "Thumbs.db").touch()
        (folder / "._0.png").touch()
        image = Image.fromarray(picture[..., 0].astype(np.uint16) * 257 if number == 1 else picture)
        image.save(folder / f"{number}.PNG")
    data = Data(dataset="images", path=tmp_path)
    assert_holds(load_split(data), pixels, 9)
    assert load_split(data).class_names == ("a", "b", "c")

    Image.new("RGB", (9, 7), "red").save(tmp_path / "train/c/wide.bmp")
    with pytest.raises(InputError, match=r"wide.bmp is 9x7 .* Set data.image_size"):
        load_split(Data(dataset="images", path=tmp_path, seed=1))
    inputs = load_split(Data(dataset="images", path=tmp_path, image_size=4)).train.inputs
    assert inputs.shape == (22, 4, 4, 3)
    assert (inputs == [1, 0, 0]).all(axis=(1, 2, 3)).sum() == 1


def write_classes(folder, image, suffix="png", count=3):
    for name in "ab":
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            image.save(folder / name / f"{number}.{suffix}")


@pytest.mark.parametrize(("parts", "sizes"), [("Val", (8, 4)), ("valid test", (12, 4))])
def test_every_image_is_used_or_named(tmp_path, parts, sizes):
    image = Image.new("L", (2, 2))
    write_classes(tmp_path / "train", image)
    for part in (*parts.split(), "unsorted", "train/a/more"):
        write_classes(tmp_path / part, image, count=1 if "more" in part else 2)
    (tmp_path / "train/b/IMG_1.HEIC").touch()
    image.save(tmp_path / "train/loose.png")
    split = load_split(Data(dataset="images", path=tmp_path))
    assert (len(split.train.labels), len(split.test.labels)) == sizes
    assert split.left_out == ("unsorted", "train/loose.png", "train/b/IMG_1.HEIC")


@pytest.mark.parametrize("suffix", ["png", "tiff", "pgm"])
@pytest.mark.parametrize("bits", [8, 12, 16])
def test_16_bit_images_are_scaled_together_by_the_bits_they_use(tmp_path, bits, suffix):
    bright = np.uint16([[0, 64], [128, 255]]) << bits - 8
    write_classes(tmp_path, Image.fromarray(bright), suffix)
    write_classes(tmp_path, Image.fromarray(bright // 4), suffix, count=2)
    inputs = load_split(Data(dataset="images", path=tmp_path)).train.inputs
    found = {tuple(np.rint(image.ravel() * 255)) for image in inputs}
    assert found == {(0, 64, 128, 255), (0, 16, 32, 63)}


def test_colour_images_of_12_bits_are_refused(tmp_path):
    def chunk(data):
        return (len(data) - 4).to_bytes(4) + data + zlib.crc32(data).to_bytes(4)

    def write(value):
        header = b"IHDR" + (1).to_bytes(4) * 2 + bytes([16, 2, 0, 0, 0])
        chunks = (header, b"IDAT" + zlib.compress(b"\0" + value.to_bytes(2) * 3), b"IEND")
        (tmp_path / "a/0.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))

    write_classes(tmp_path, Image.new("RGB", (1, 1), "white"))
    write(65535)
    assert (read_image_folders(tmp_path, None).inputs == 255).all()
    write(4095)
    with pytest.raises(InputError, match=r"0\.png has 16 bits a colour"):
        read_image_folders(tmp_path, None)


@pytest.mark.parametrize(("ink", "expected"), [(255, [255, 0]), (0, [0, 255])])
def test_a_drawing_on_a_transparent_ground_stays_visible(tmp_path, ink, expected):
    write_classes(tmp_path, Image.fromarray(np.uint8([[[ink, 255], [ink, 0]]])))
    assert read_image_folders(tmp_path, None).inputs[0].ravel().tolist() == expected
