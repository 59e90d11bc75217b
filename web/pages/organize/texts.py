"""Writing pages, rules and announcements, and uploading their images."""

from urllib.parse import quote

from flask.typing import ResponseReturnValue

from competition.access.roles import organized_competition
from competition.organizing import images, pages
from competition.specs.competition import Rules, Text
from web.context import current_user, db_session, platform
from web.pages.forms import (
    chosen_file,
    flash_and_redirect,
    is_checked,
    paging,
    parse,
    show_errors_on,
    signed_in_blueprint,
    text,
)
from web.pages.organize.frame import PREFIX, render

blueprint = signed_in_blueprint("texts", PREFIX)


@blueprint.get("/texts")
def index(slug: str) -> str:
    competition = organized_competition(db_session(), current_user(), slug)
    announcements = pages.list_announcements(db_session(), competition, paging())
    missing = images.missing_images(competition)
    return render("texts.html", slug, announcements=announcements, missing_images=missing)


@blueprint.post("/images")
@show_errors_on(index)
def upload_image(slug: str) -> ResponseReturnValue:
    file = chosen_file("an image")
    name = images.upload_image(platform(), current_user(), slug, file.filename or "", file.read())
    return flash_and_redirect(f"Show it with ![What it shows]({quote(name)})", ".index", slug=slug)


@blueprint.post("/images/<name>/delete")
def delete_image(slug: str, name: str) -> ResponseReturnValue:
    images.delete_image(platform(), current_user(), slug, name)
    return flash_and_redirect("The image is deleted.", ".index", slug=slug)


@blueprint.get("/new-page")
@blueprint.get("/pages/<int:position>")
def page(slug: str, position: int | None = None) -> str:
    if position is None:
        return _editor(slug, "New page", title="")
    found = pages.find_page(organized_competition(db_session(), current_user(), slug), position)
    return _editor(slug, "Edit the page", found.markdown, found.title)


@blueprint.post("/new-page")
@blueprint.post("/pages/<int:position>")
@show_errors_on(page)
def save_page(slug: str, position: int | None = None) -> ResponseReturnValue:
    written = parse(Text, markdown=text("markdown"))
    if is_checked("preview"):
        return page(slug, position)
    pages.save_page(platform(), current_user(), slug, position, written)
    return flash_and_redirect("The page is saved.", ".index", slug=slug)


@blueprint.post("/pages/<int:position>/delete")
def delete_page(slug: str, position: int) -> ResponseReturnValue:
    pages.delete_page(platform(), current_user(), slug, position)
    return flash_and_redirect("The page is deleted.", ".index", slug=slug)


@blueprint.get("/rules")
def rules(slug: str) -> str:
    return _editor(slug, "Rules", organized_competition(db_session(), current_user(), slug).rules)


@blueprint.post("/rules")
@show_errors_on(rules)
def save_rules(slug: str) -> ResponseReturnValue:
    written = parse(Rules, markdown=text("markdown"))
    if is_checked("preview"):
        return rules(slug)
    pages.save_rules(platform(), current_user(), slug, written)
    return flash_and_redirect("The rules are saved.", ".index", slug=slug)


@blueprint.get("/new-announcement")
def announcement(slug: str) -> str:
    return _editor(slug, "New announcement", title="", button="Post")


@blueprint.post("/new-announcement")
@show_errors_on(announcement)
def announce(slug: str) -> ResponseReturnValue:
    written = parse(Text, markdown=text("markdown"))
    if is_checked("preview"):
        return announcement(slug)
    pages.announce(platform(), current_user(), slug, written)
    return flash_and_redirect("The announcement is posted.", ".index", slug=slug)


@blueprint.post("/announcements/<int:announcement_id>/retract")
def retract(slug: str, announcement_id: int) -> ResponseReturnValue:
    pages.retract(platform(), current_user(), slug, announcement_id)
    return flash_and_redirect("The announcement is retracted.", ".index", slug=slug)


def _editor(
    slug: str, heading: str, source: str = "", title: str | None = None, button: str = "Save"
) -> str:
    return render("editor.html", slug, heading=heading, source=source, title=title, button=button)
