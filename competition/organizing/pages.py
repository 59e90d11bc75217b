"""What organizers write: pages, rules and announcements, all in Markdown."""

from collections.abc import Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from competition.access.audit import AuditedTransaction, audited_transaction
from competition.base.errors import Conflict, NotFound
from competition.base.paging import Paged, Paging
from competition.infrastructure.platform import Platform
from competition.specs.competition import Rules, Text
from competition.tables import Announcement, Competition, Event, Page, User
from competition.teams.rules import replace_rules


def find_page(competition: Competition, position: int) -> Page:
    if position >= len(competition.pages):
        raise NotFound(f"There is no page {position}.")
    return competition.pages[position]


def save_page(platform: Platform, actor: User, slug: str, position: int | None, text: Text) -> int:
    """Replace a page or, with no position, add one at the end. Returns its position."""
    with audited_transaction(platform, actor, slug) as transaction:
        pages = [(page.title, page.markdown) for page in transaction.competition.pages]
        position = (
            len(pages)
            if position is None
            else find_page(transaction.competition, position).position
        )
        renamed = {title: text.title for title, _ in pages[position : position + 1]}
        files = transaction.competition.page_files.items()
        transaction.competition.page_files = {name: renamed.get(t, t) for name, t in files}
        pages[position : position + 1] = [(text.title, text.markdown)]
        if len(dict(pages)) < len(pages):
            raise Conflict(f"There is already a page called {text.title}.")
        set_pages(transaction, dict(pages))
    return position


def delete_page(platform: Platform, actor: User, slug: str, position: int) -> None:
    with audited_transaction(platform, actor, slug) as transaction:
        gone = find_page(transaction.competition, position)
        set_pages(
            transaction,
            {page.title: page.markdown for page in transaction.competition.pages if page != gone},
        )


def set_pages(transaction: AuditedTransaction, pages: Mapping[str, str]) -> None:
    before = {page.title: page.markdown for page in transaction.competition.pages}
    if list(before.items()) == list(pages.items()):
        return
    transaction.competition.pages = [
        Page(position=position, title=title, markdown=markdown)
        for position, (title, markdown) in enumerate(pages.items())
    ]
    for title in {**before, **pages}:
        if before.get(title) != pages.get(title):
            transaction.record(f"{'Wrote' if title in pages else 'Removed'} the page {title}.")


def save_rules(platform: Platform, actor: User, slug: str, rules: Rules) -> None:
    with audited_transaction(platform, actor, slug) as transaction:
        set_rules(transaction, rules.markdown)


def set_rules(transaction: AuditedTransaction, markdown: str) -> None:
    markdown = markdown if markdown.strip() else ""
    if transaction.competition.rules != markdown:
        replace_rules(transaction.session, transaction.competition, markdown)
        transaction.record("Changed the rules.")


def announce(platform: Platform, actor: User, slug: str, text: Text) -> Announcement:
    with audited_transaction(platform, actor, slug) as transaction:
        announcement = Announcement(competition_id=transaction.competition.id, **text.model_dump())
        transaction.session.add(announcement)
        transaction.session.flush()
        transaction.record(f"Announced {text.title}.")
        transaction.tell(Event.ANNOUNCED, announcement.id)
    return announcement


def retract(platform: Platform, actor: User, slug: str, announcement_id: int) -> None:
    with audited_transaction(platform, actor, slug) as transaction:
        announcement = transaction.session.get(Announcement, announcement_id)
        if announcement is None or announcement.competition_id != transaction.competition.id:
            raise NotFound(f"There is no announcement {announcement_id}.")
        transaction.session.delete(announcement)
        transaction.record(f"Retracted the announcement {announcement.title}.")


def list_announcements(
    session: Session, competition: Competition, paging: Paging
) -> Paged[Announcement]:
    """A page of the competition's announcements, the newest first."""
    announcements = select(Announcement).filter_by(competition_id=competition.id)
    return paging.of_query(session, announcements.order_by(Announcement.id.desc()))
