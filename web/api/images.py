"""The images of a competition's texts."""

from flask import Response

from api_models.base import ResponseModel
from competition import tables
from competition.access.roles import organized_competition
from competition.base.paging import Paged, Paging
from competition.organizing import images
from web.api.routing import COMPETITION, NOT_MODIFIED, FileForm, Routes, caller, optional_caller
from web.context import db_session, fresh_db_session, platform
from web.images import send_image

routes = Routes("images")

_IMAGE = f"{COMPETITION}/images/<string:name>"


class Image(ResponseModel):
    name: str
    media_type: str


@routes.get(f"{COMPETITION}/images", lists=Image)
def list_images(slug: str, paging: Paging) -> Paged[tables.Image]:
    """List the images."""
    return paging.of_list(organized_competition(db_session(), caller(), slug).images)


@routes.post(f"{COMPETITION}/images", takes=FileForm, gives=Image, status=201)
def upload(slug: str, body: FileForm) -> tables.Image:
    """Add an image, or replace the one of its name."""
    name = images.upload_image(
        platform(), caller(), slug, body.file.filename or "", body.file.read()
    )
    return images.find_image(fresh_db_session(), caller(), slug, name)


@routes.get(_IMAGE, sends="image/*", public=True, other_statuses=NOT_MODIFIED)
def download(slug: str, name: str) -> Response:
    """Download an image."""
    return send_image(images.find_image(db_session(), optional_caller(), slug, name))


@routes.delete(_IMAGE)
def delete(slug: str, name: str) -> None:
    """Delete an image."""
    images.delete_image(platform(), caller(), slug, name)
