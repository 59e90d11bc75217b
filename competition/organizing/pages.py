"""What organizers write: pages, rules and announcements, all in Markdown."""

from collections.abc import Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.access.audit import Act, acting
from competition.access.roles import visible_competition
from competition.base.errors import Conflict, NotFound
from competition.base.paging import Paged, Paging
from competition.infrastructure.platform import Platform
from competition.specs.plan import Rules, Text
from competition.tables import Announcement, Competition, Page, User


def find_page(competition: Competition, position: int) -> Page:
    if position >= len(competition.pages):
        raise NotFound(f"There is no page {position}.")
    return competition.pages[position]


def save_page(platform: Platform, actor: User, slug: str, position: int | None, text: Text) -> int:
    """Replace a page or, with no position, add one at the end. Returns its position."""
    with acting(platform, actor, slug) as act:
        pages = [(page.title, page.markdown) for page in act.competition.pages]
        position = len(pages) if position is None else find_page(act.competition, position).position
        pages[position : position + 1] = [(text.title, text.markdown)]
        if len(dict(pages)) < len(pages):
            raise Conflict(f"There is already a page called {text.title}.")
        set_pages(act, dict(pages))
    return position


def delete_page(platform: Platform, actor: User, slug: str, position: int) -> None:
    with acting(platform, actor, slug) as act:
        gone = find_page(act.competition, position)
        set_pages(
            act, {page.title: page.markdown for page in act.competition.pages if page != gone}
        )


def set_pages(act: Act, pages: Mapping[str, str]) -> None:
    before = {page.title: page.markdown for page in act.competition.pages}
    if list(before.items()) == list(pages.items()):
        return
    act.competition.pages = [
        Page(position=position, title=title, markdown=markdown)
        for position, (title, markdown) in enumerate(pages.items())
    ]
    for title in {**before, **pages}:
        if before.get(title) != pages.get(title):
            act.record(f"{'Wrote' if title in pages else 'Removed'} the page {title}.")


def save_rules(platform: Platform, actor: User, slug: str, rules: Rules) -> None:
    with acting(platform, actor, slug) as act:
        set_rules(act, rules.markdown)


def set_rules(act: Act, markdown: str) -> None:
    markdown = markdown if markdown.strip() else ""
    if act.competition.rules != markdown:
        act.competition.rules = markdown
        act.record("Changed the rules.")


def announce(platform: Platform, actor: User, slug: str, text: Text) -> Announcement:
    with acting(platform, actor, slug) as act:
        announcement = Announcement(competition_id=act.competition.id, **text.model_dump())
        act.session.add(announcement)
        act.record(f"Announced {text.title}.")
    return announcement


def retract(platform: Platform, actor: User, slug: str, announcement_id: int) -> None:
    with acting(platform, actor, slug) as act:
        announcement = act.session.get(Announcement, announcement_id)
        if announcement is None or announcement.competition_id != act.competition.id:
            raise NotFound(f"There is no announcement {announcement_id}.")
        act.session.delete(announcement)
        act.record(f"Retracted the announcement {announcement.title}.")


def list_announcements(
    session: Session, viewer: User | None, slug: str, paging: Paging
) -> Paged[Announcement]:
    """The newest first."""
    competition = visible_competition(session, viewer, slug)
    announcements = select(Announcement).filter_by(competition_id=competition.id)
    return paging.of_query(session, announcements.order_by(Announcement.id.desc()))
