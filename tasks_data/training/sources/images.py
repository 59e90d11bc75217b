"""A user's image folders: CLASS/picture.png, or those under train/, val/ and test/."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from tasks_data.base.errors import InputError, listing
from tasks_data.readers.archives import is_clutter
from tasks_data.training.sources import Source
from tasks_data.training.sources.pixels import read_images

_PARTS = ("train", "val", "valid", "validation", "test")


def read_image_folders(folder: Path, size: int | None) -> Source:
    """Reads a folder for each class. Images are grey if all of them are, and otherwise RGB."""
    parts, left_out = _parts(folder)
    found = []
    for part in parts:
        own, others = _labelled_files(part)
        found.append(own)
        left_out += others
        if unknown := set(own.values()) - set(found[0].values()):
            raise InputError(
                f"{part} has classes that {parts[0]} lacks: {listing(sorted(unknown))}."
            )
    labels = {path: label for part in found for path, label in part.items()}
    images = {
        path: np.atleast_3d(np.asarray(_fit(image, size) if size else image))
        for path, image in zip(labels, read_images(list(labels)), strict=True)
    }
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
    return source._replace(
        held_out=len(found[-1]) if len(found) > 1 else 0,
        left_out=tuple(str(path.relative_to(folder)) for path in left_out),
    )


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


def _parts(folder: Path) -> tuple[list[Path], list[Path]]:
    """The folders that hold classes, with the test set's last, and any others beside them."""
    children = _folders(folder)
    if not any(child.name.lower() == "train" for child in children):
        return [folder], []
    parts = [child for name in _PARTS for child in children if child.name.lower() == name]
    return parts, [child for child in children if child not in parts]


def _files(folder: Path) -> list[Path]:
    """The visible files at any depth. Links to folders are listed, and not followed."""
    children = sorted(filter(_is_visible, folder.iterdir()))
    nested = (_files(c) if c.is_dir() and not c.is_symlink() else [c] for c in children)
    return [path for paths in nested for path in paths]


def _labelled_files(folder: Path) -> tuple[dict[Path, str], list[Path]]:
    """Each image's class, and the files that are no images or have no class."""
    suffixes = {s for s, kind in Image.registered_extensions().items() if kind in Image.OPEN}
    images: dict[Path, str] = {}
    loose = sorted(path for path in folder.iterdir() if path.is_file() and _is_visible(path))
    others = [path for path in loose if path.suffix.lower() in suffixes]
    for class_folder in _folders(folder):
        paths = _files(class_folder)
        own = {path: class_folder.name for path in paths if path.suffix.lower() in suffixes}
        if not own:
            found = listing(path.name for path in paths) if paths else "nothing"
            raise InputError(
                f"{class_folder} holds no image that can be read, but {found}. "
                "Each class is a folder of image files, such as PNG or JPEG."
            )
        images |= own
        others += [path for path in paths if path not in own]
    if not images:
        raise InputError(f"{folder} holds no folder. Each class is a folder of image files.")
    return images, others
