"""A user's image folders: CLASS/picture.png, or those under train/ and test/."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from tasks_data.base.errors import InputError, as_input_error, listing
from tasks_data.readers.archives import is_clutter
from tasks_data.training.sources import Source


def read_image_folders(folder: Path, size: int | None) -> Source:
    """Reads a folder for each class. Images are grey if all of them are, and otherwise RGB."""
    children = {child.name.lower(): child for child in _folders(folder)}
    parts = [children[name] for name in ("train", "test") if name in children]
    found = [_labelled_files(part) for part in (parts if "train" in children else [folder])]
    if unknown := set(found[-1].values()) - set(found[0].values()):
        raise InputError(
            f"{parts[-1]} has classes that {parts[0]} lacks: {listing(sorted(unknown))}."
        )
    labels = {path: label for part in found for path, label in part.items()}
    images = {path: _read(path, size) for path in labels}
    first = next(iter(images))
    height, width, _ = images[first].shape
    for path, image in images.items():
        if image.shape[:2] != (height, width):
            raise InputError(
                f"{path} is {image.shape[1]}x{image.shape[0]} and {first} is {width}x{height}. "
                "Set data.image_size to bring all to one size."
            )
    shape = (height, width, max(image.shape[2] for image in images.values()))
    inputs = np.stack([np.broadcast_to(image, shape) for image in images.values()])
    source = Source.from_parts((inputs, np.array(list(labels.values()))))
    return source._replace(held_out=len(labels) - len(found[0]))


def resized(images: np.ndarray, size: int) -> np.ndarray:
    """Crops uint8 images (count, height, width, channels) to a central square, and scales them."""
    if images.shape[1:3] == (size, size):
        return images
    planes = images.transpose(0, 3, 1, 2).reshape(-1, *images.shape[1:3])
    fitted = np.stack([np.asarray(_fit(Image.fromarray(plane), size)) for plane in planes])
    return fitted.reshape(len(images), -1, size, size).transpose(0, 2, 3, 1)


def _fit(image: Image.Image, size: int) -> Image.Image:
    return ImageOps.fit(image, (size, size), Image.Resampling.BICUBIC)


def _is_visible(path: Path) -> bool:
    return not path.name.startswith(".") and not is_clutter(path.name)


def _folders(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    return sorted(child for child in folder.iterdir() if child.is_dir() and _is_visible(child))


def _labelled_files(folder: Path) -> dict[Path, str]:
    suffixes = {s for s, kind in Image.registered_extensions().items() if kind in Image.OPEN}
    files: dict[Path, str] = {}
    for class_folder in _folders(folder):
        paths = sorted(
            p for p in class_folder.iterdir() if _is_visible(p) and p.suffix.lower() in suffixes
        )
        if not paths:
            raise InputError(
                f"{class_folder} holds no image. Each class is a folder of image files."
            )
        files |= dict.fromkeys(paths, class_folder.name)
    if not files:
        raise InputError(f"{folder} holds no folder. Each class is a folder of image files.")
    return files


def _read(path: Path, size: int | None) -> np.ndarray:
    with as_input_error(f"{path} cannot be read as an image"), Image.open(path) as file:
        image = ImageOps.exif_transpose(file)
        if image.mode.startswith("I;16"):  # which `convert` would clip to white
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        elif image.mode in ("I", "F"):
            raise ValueError("its pixels have 32 bits, and so no known range")
        is_grey = image.mode in ("1", "L", "LA")
        image = image.convert("RGBA")
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
        image = image.convert("L" if is_grey else "RGB")
        return np.atleast_3d(np.asarray(_fit(image, size) if size else image))
