"""Records an event that people are told of by mail. `competition.mail` sends it afterwards."""

from sqlalchemy.orm import Session

from competition.tables import Event, Notice


def add_notice(
    session: Session,
    event: Event,
    competition_id: int | None = None,
    subject_id: int | None = None,
    *,
    email: str | None = None,
    **details: object,
) -> None:
    """Add one row to the event's own transaction, however many people will read it."""
    session.add(
        Notice(
            event=event,
            competition_id=competition_id,
            subject_id=subject_id,
            email=email,
            details=details,
        )
    )
