"""API routes for competitions, with their texts, organizers and audit log."""

from datetime import datetime
from typing import TypeVar

from flask import Response
from pydantic import BaseModel

from api_models.accounts import Account
from api_models.base import ResponseModel
from api_models.competitions import Competition, CompetitionSummary, Page
from competition import tables
from competition.access.audit import audit_log
from competition.access.roles import visible_competition, visible_competitions
from competition.access.visibility import readable_markdown
from competition.base.paging import Paged, Paging
from competition.organizing import competitions, export, pages
from competition.specs.competition import CompetitionSettings, Draft, Rules, Text
from competition.teams.rules import rules_history
from web.api.routing import COMPETITION, Routes, caller, optional_caller
from web.context import db_session, fresh_db_session, platform
from web.transfers import send

routes = Routes("competitions")


class Announcement(ResponseModel):
    id: int
    title: str
    markdown: str
    created_at: datetime


class RulesVersion(ResponseModel):
    number: int
    markdown: str
    created_at: datetime


_Written = TypeVar("_Written", Announcement, RulesVersion)


class AuditEntry(ResponseModel):
    actor: str
    action: str
    created_at: datetime


class NewOrganizer(BaseModel):
    email: str


@routes.get("/competitions", lists=CompetitionSummary, public=True)
def list_competitions(paging: Paging) -> Paged[tables.Competition]:
    """List the competitions."""
    return paging.of_list(visible_competitions(db_session(), optional_caller()))


@routes.post("/competitions", takes=Draft, gives=Competition, status=201)
def create(body: Draft) -> tables.Competition:
    """Create a draft and hand it to its organizer. For site administrators."""
    competitions.create_draft(platform(), caller(), body)
    return _reload(body.slug)


@routes.get(COMPETITION, gives=Competition, public=True)
def get_competition(slug: str) -> Competition:
    """Read a competition, with its pages and phases. Only organizers get the texts' comments."""
    competition = _visible(slug)
    answer = Competition.model_validate(competition)
    answer.rules = _readable(competition, answer.rules)
    for page in answer.pages:
        page.markdown = _readable(competition, page.markdown)
    return answer


@routes.put(COMPETITION, takes=CompetitionSettings, gives=Competition)
def update(slug: str, body: CompetitionSettings) -> tables.Competition:
    """Replace its settings. One from `private` on that is left out stays as it is."""
    competitions.update_settings(platform(), caller(), slug, body)
    return _reload(slug)


@routes.post(f"{COMPETITION}/publish")
def publish(slug: str) -> None:
    """Publish a draft."""
    competitions.publish_competition(platform(), caller(), slug)


@routes.put(f"{COMPETITION}/rules", takes=Rules)
def set_rules(slug: str, body: Rules) -> None:
    """Replace the rules."""
    pages.save_rules(platform(), caller(), slug, body)


@routes.get(f"{COMPETITION}/rules/versions", lists=RulesVersion, public=True)
def list_rules(slug: str, paging: Paging) -> Paged[RulesVersion]:
    """List the present rules and the earlier ones that someone accepted, the newest first."""
    competition = _visible(slug)
    found = paging.of_list(rules_history(db_session(), competition))
    return _readable_texts(competition, found.map(RulesVersion.model_validate))


@routes.post(f"{COMPETITION}/pages", takes=Text, gives=Page, status=201)
def add_page(slug: str, body: Text) -> tables.Page:
    """Add a page after the others."""
    position = pages.save_page(platform(), caller(), slug, None, body)
    return pages.find_page(_reload(slug), position)


@routes.put(f"{COMPETITION}/pages/<int:position>", takes=Text)
def replace_page(slug: str, position: int, body: Text) -> None:
    """Replace a page."""
    pages.save_page(platform(), caller(), slug, position, body)


@routes.delete(f"{COMPETITION}/pages/<int:position>")
def delete_page(slug: str, position: int) -> None:
    """Delete a page. Later ones move up."""
    pages.delete_page(platform(), caller(), slug, position)


@routes.get(f"{COMPETITION}/announcements", lists=Announcement, public=True)
def list_announcements(slug: str, paging: Paging) -> Paged[Announcement]:
    """List the announcements, the newest first."""
    competition = _visible(slug)
    found = pages.list_announcements(db_session(), competition, paging)
    return _readable_texts(competition, found.map(Announcement.model_validate))


@routes.post(f"{COMPETITION}/announcements", takes=Text, gives=Announcement, status=201)
def announce(slug: str, body: Text) -> tables.Announcement:
    """Post an announcement."""
    return pages.announce(platform(), caller(), slug, body)


@routes.delete(f"{COMPETITION}/announcements/<int:announcement_id>")
def retract(slug: str, announcement_id: int) -> None:
    """Retract an announcement."""
    pages.retract(platform(), caller(), slug, announcement_id)


@routes.get(f"{COMPETITION}/organizers", lists=Account)
def list_organizers(slug: str, paging: Paging) -> Paged[tables.User]:
    """List the organizers."""
    return paging.of_list(competitions.list_organizers(db_session(), caller(), slug))


@routes.post(f"{COMPETITION}/organizers", takes=NewOrganizer)
def add_organizer(slug: str, body: NewOrganizer) -> None:
    """Name a co-organizer who has an account. Anyone else needs an invitation."""
    competitions.add_organizer(platform(), caller(), slug, body.email)


@routes.delete(f"{COMPETITION}/organizers/<int:user_id>")
def remove_organizer(slug: str, user_id: int) -> None:
    """Remove an organizer."""
    competitions.remove_organizer(platform(), caller(), slug, user_id)


@routes.get(f"{COMPETITION}/audit", lists=AuditEntry)
def audit(slug: str, paging: Paging) -> Paged[tables.AuditEntry]:
    """List the organizers' actions and downloads, the newest first."""
    return audit_log(db_session(), caller(), slug, paging)


@routes.get(f"{COMPETITION}/competition.yaml", sends="text/plain")
def export_file(slug: str) -> Response:
    """Export the competition file."""
    return send(export.export_file(db_session(), platform(), caller(), slug))


@routes.get(f"{COMPETITION}/export.zip", sends="application/zip")
def export_bundle(slug: str) -> Response:
    """Export the competition file with its pages and tasks."""
    return send(export.export_bundle(db_session(), platform(), caller(), slug))


def _readable_texts(competition: tables.Competition, texts: Paged[_Written]) -> Paged[_Written]:
    for text in texts.items:
        text.markdown = _readable(competition, text.markdown)
    return texts


def _readable(competition: tables.Competition, markdown: str) -> str:
    return readable_markdown(db_session(), optional_caller(), competition, markdown)


def _visible(slug: str) -> tables.Competition:
    return visible_competition(db_session(), optional_caller(), slug)


def _reload(slug: str) -> tables.Competition:
    return visible_competition(fresh_db_session(), caller(), slug)
