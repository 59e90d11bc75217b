"""The sentences of the audit log and of revisions' reasons that name a team.

When a team becomes anonymous, its name is found in the stored text through these templates. So a
sentence that names a team must be one of them, and a released one must keep its wording.
"""

import re
from collections.abc import Iterator
from enum import StrEnum
from string import Formatter

_EMAIL = r"(?:\S+@\S+|deleted account \d+)"


class TeamSentence(StrEnum):
    """A template for `format`. One that ends in the team is completed by `public_reason`."""

    APPROVED = "Approved {email} in {team}."
    REMOVED = "Removed {email} from {team}."
    RENAMED = "Renamed the team {team} to {new_team}."
    DESCRIBED = "Described the method of the team {team}, {consent}."
    DISQUALIFIED = "Disqualified {team}: {reason}"
    REINSTATED = "Reinstated {team}."
    GRANT_CHANGED = "Changed the grant to {team} in {phase}: {changes}."
    ADMITTED_LATE = (
        "Admitted submission {id} of {team}, which had arrived before {phase} was published."
    )
    PUBLICLY_DISQUALIFIED = "The organizers disqualified {team}"
    PUBLICLY_REINSTATED = "The organizers reinstated {team}"
    ENTRY_JUDGED = "The organizers {decision} an entry of {team}"
    SCORED_LATE = "An upload of {team} had arrived in time, and was scored after the publication."
    CARRIED_LATE = "An upload of {team} had arrived in time, and was carried later."

    def around_names(self) -> Iterator[tuple[str, str]]:
        """For each team in it, regular expressions for what precedes and follows the name."""
        parts = [(text, field) for text, field, _, _ in Formatter().parse(self)]
        patterns = [re.escape(text) + _field_pattern(field) for text, field in parts]
        for index, (text, field) in enumerate(parts):
            if field in ("team", "new_team"):
                rest = "".join(patterns[index + 1 :])
                yield "".join(patterns[:index]) + re.escape(text), f"{rest}$" if rest else r": |\.$"


def _field_pattern(field: str | None) -> str:
    return {None: "", "email": _EMAIL}.get(field, ".+?")
