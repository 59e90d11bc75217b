"""What a site's sandboxes have installed, as its workers report it."""

from collections.abc import Sequence

from packaging.version import Version
from pydantic import TypeAdapter
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from competition.infrastructure.database import database_now
from competition.infrastructure.store import digest_of
from competition.tables import Worker
from ingestion_program.contract.environment import ANY_PLATFORM, Environment
from ingestion_program.contract.standard_environment import standard_environment
from tasks_data.runtime.frameworks import Framework, installed_frameworks

_ENVIRONMENTS = TypeAdapter(Sequence[Environment])


def store_environments(session: Session, worker: str, environments: Sequence[Environment]) -> None:
    text = _ENVIRONMENTS.dump_json(environments)
    digest = digest_of(text)
    if session.scalar(select(Worker.environments_digest).filter_by(name=worker)) != digest:
        row = update(Worker).filter_by(name=worker)
        session.execute(row.values(environments=text.decode(), environments_digest=digest))


def site_environments(session: Session) -> list[Environment]:
    return [found for each in Framework if (found := environment_of(session, each))]


def environment_of(session: Session, framework: Framework) -> Environment | None:
    """What all live workers of this framework have, or else all that are registered.

    With none, it is the standard environment, if the site itself has the framework.
    """
    texts = select(Worker.environments).distinct().order_by(Worker.environments)
    for query in (texts.where(Worker.is_alive(database_now(session))), texts):
        reports = map(_ENVIRONMENTS.validate_json, session.scalars(query))
        if found := [each for report in reports for each in report if each.framework is framework]:
            return _common(found)
    return standard_environment(framework) if framework in installed_frameworks() else None


def _common(environments: Sequence[Environment]) -> Environment:
    """What a submission can count on in any of them. Versions are those of the oldest Python's."""
    first = min(environments, key=lambda each: Version(each.python))
    kinds = {
        (Version(each.python).release[:2], *each.platform.split("_", 3)[3:])
        for each in environments
    }
    # Of two tags for one processor, the shorter or else the lesser names the older C library.
    oldest = min((each.platform for each in environments), key=lambda tag: (len(tag), tag))
    return Environment(
        framework=first.framework,
        python=first.python,
        platform=oldest if len(kinds) == 1 else ANY_PLATFORM,
        libraries={
            name: version
            for name, version in first.libraries.items()
            if all(name in each.libraries for each in environments)
        },
        modules=sorted(set(first.modules).intersection(*(each.modules for each in environments))),
    )
