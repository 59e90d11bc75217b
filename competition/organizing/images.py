"""The images of a competition's pages, rules and announcements."""

import io
import re
from pathlib import Path

import PIL.Image
from sqlalchemy.orm import Session

from competition.access.audit import AuditedTransaction, audited_transaction
from competition.access.roles import organized_competition, visible_competition
from competition.base.errors import Conflict, NotFound, RequestError
from competition.base.markdown_links import file_name, image_paths
from competition.base.text import clean_name
from competition.infrastructure.platform import Platform
from competition.infrastructure.store import FileStore
from competition.specs.competition import ImageFile
from competition.tables import Competition, Image, User

MAX_IMAGE_BYTES = 5 * 2**20
MAX_IMAGES = 200

_MAX_NAME_LENGTH = 120
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_SVG = re.compile(rb"<svg[\s>]")


def media_type_of(name: str, content: bytes) -> str:
    """The image's type. Raises unless it is one that the site shows."""
    if len(content) > MAX_IMAGE_BYTES:
        raise RequestError(f"{name} is larger than {MAX_IMAGE_BYTES // 2**20} MB.")
    if name.lower().endswith(".svg") and _SVG.search(content):
        return "image/svg+xml"
    try:
        with PIL.Image.open(io.BytesIO(content), formats=_FORMATS) as image:
            # A camera's JPEG may hold a second picture, for which Pillow has a type of its own.
            return f"image/{str(image.format).lower().replace('mpo', 'jpeg')}"
    except (OSError, ValueError, PIL.Image.DecompressionBombError):
        raise RequestError(f"{name} is not a PNG, JPEG, GIF, WebP or SVG image.") from None


def read_image(path: Path) -> bytes:
    """An image file's content, or as much of it as shows that it is too large."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_IMAGE_BYTES + 1)
    except OSError as error:
        raise RequestError(f"{path}: {error.strerror}.") from error


def store_image(store: FileStore, name: str, content: bytes) -> ImageFile:
    return ImageFile(media_type=media_type_of(name, content), digest=store.add_bytes(content))


def upload_image(platform: Platform, actor: User, slug: str, filename: str, content: bytes) -> str:
    """Add an image, or replace the one of its name. Returns the name by which texts show it."""
    with platform.reading() as session:
        organized_competition(session, actor, slug)
    name = clean_name(file_name(filename), "An image's name", _MAX_NAME_LENGTH)
    image = store_image(platform.store, name, content)
    with audited_transaction(platform, actor, slug) as transaction:
        set_image(transaction, name, image)
    return name


def set_image(transaction: AuditedTransaction, name: str, file: ImageFile) -> None:
    images = transaction.competition.images
    image = next((each for each in images if each.name == name), None)
    if image is None:
        if len(images) >= MAX_IMAGES:
            raise Conflict(f"A competition may have {MAX_IMAGES} images. Delete one first.")
        images.append(image := Image(name=name))
    if image.digest != file.digest:
        image.digest, image.media_type = file.digest, file.media_type
        transaction.record(f"Stored the image {name}.")


def delete_image(platform: Platform, actor: User, slug: str, name: str) -> None:
    with audited_transaction(platform, actor, slug) as transaction:
        transaction.competition.images.remove(_image_of(transaction.competition, name))
        transaction.record(f"Removed the image {name}.")


def find_image(session: Session, viewer: User | None, slug: str, name: str) -> Image:
    """An image, for whoever may see its competition."""
    return _image_of(visible_competition(session, viewer, slug), name)


def missing_images(competition: Competition) -> list[str]:
    """The names of the images that its pages and rules show, and that it does not have."""
    texts = (competition.rules, *(page.markdown for page in competition.pages))
    shown = {file_name(path) for text in texts for path in image_paths(text)}
    return sorted(shown - {image.name for image in competition.images})


def _image_of(competition: Competition, name: str) -> Image:
    for image in competition.images:
        if image.name == name:
            return image
    raise NotFound(f"There is no image {name}.")
