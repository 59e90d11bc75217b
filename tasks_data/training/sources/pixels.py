"""Reads image files of any depth and transparency as 8-bit grey or RGB images."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageFile, ImageOps

from tasks_data.base.errors import InputError, as_input_error


def read_images(paths: Sequence[Path]) -> Iterator[Image.Image]:
    """Yields each image. All 16-bit grey ones are scaled alike, by the bits that they use."""
    shift = max(0, _bits_in_use(paths) - 8)
    for path in paths:
        with _open(path) as file:
            image = ImageOps.exif_transpose(file)
            if _is_16_bit_grey(file):  # which `convert` would clip to white
                image = Image.fromarray((np.asarray(image) >> shift).astype(np.uint8))
            elif image.mode in ("I", "F"):
                raise ValueError("its pixels have 32 bits, and so no known range")
            mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
            image = _opaque(image.convert("RGBA")).convert(mode)
        yield image


@contextmanager
def _open(path: Path) -> Iterator[ImageFile.ImageFile]:
    with as_input_error(f"{path} cannot be read as an image"), Image.open(path) as file:
        yield file


def _is_16_bit_grey(file: Image.Image) -> bool:
    return file.mode.startswith("I;16") or (file.mode, file.format) == ("I", "PPM")


def _bits_in_use(paths: Sequence[Path]) -> int:
    """The bits of the largest value in 16-bit grey images. Cameras often fill only 10 or 12."""
    largest, high_bytes = 0, {}
    for path in paths:
        with _open(path) as file:
            if _is_16_bit_grey(file):
                largest = max(largest, int(np.asarray(file).max()))
            elif any(";16" in str(tile.args) for tile in file.tile):
                high_bytes[path] = np.asarray(file.convert("RGB")).max()
    if high_bytes and max(high_bytes.values()) < 16:
        raise InputError(
            f"{next(iter(high_bytes))} has 16 bits a colour, of which only the upper 8 can be "
            "read, and those are nearly black. Save the images with 8 bits a colour."
        )
    return largest.bit_length()


def _opaque(image: Image.Image) -> Image.Image:
    """The RGBA image on white, or on black if it is a drawing that would vanish on white."""
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    if np.asarray(on_white).min() == 255 and image.getchannel("A").getbbox():
        return Image.alpha_composite(Image.new("RGBA", image.size, "black"), image)
    return on_white
