"""The choice of competition and phase for a participant's command."""

from datetime import UTC, datetime

from api_models.competitions import CompetitionSummary, Phase
from pgdl.client import Client
from tasks_data.base.errors import InputError, listing


def choose_competition(client: Client, slug: str | None) -> CompetitionSummary:
    """The competition with this slug, or else the site's only one."""
    found = {competition.slug: competition for competition in client.competitions()}
    if not slug and len(found) == 1:
        [slug] = found
    if slug not in found:
        problem = f"There is no competition {slug}" if slug else "Say which --competition"
        raise InputError(f"{problem}. The site has {listing(found)}.")
    return found[slug]


def choose_phase(
    client: Client, competition: str | None, phase: str | None, *, to_upload: bool = False
) -> tuple[str, str]:
    """The slugs of the competition and the phase: by default the open one, or else the latest.

    With `to_upload`, several open phases are an error.
    """
    found = choose_competition(client, competition)
    slugs, now = [each.slug for each in found.phases], datetime.now(UTC)
    if phase:
        if phase not in slugs:
            raise InputError(f"There is no phase {phase}. The phases are {listing(slugs)}.")
        return found.slug, phase

    def is_open(each: Phase) -> bool:
        closes = each.closes
        if to_upload and closes and closes <= now:  # The team may have been given more time.
            closes = client.quota(found.slug, each.slug).closes_at
        return each.takes_uploads and not each.is_published and (closes is None or now < closes)

    opened = [each for each in found.phases if each.opens <= now]
    still_open = [each.slug for each in opened if is_open(each)]
    if not slugs or (to_upload and len(still_open) > 1):
        raise InputError(f"Say which --phase. Open now: {listing(still_open)}.")
    last = opened[-1] if opened else found.phases[0]
    return found.slug, still_open[0] if still_open else last.slug
