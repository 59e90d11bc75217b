"""The names under which participants see hidden tasks. By default they are the folders'."""

from collections import Counter
from collections.abc import Mapping

from competition.access.audit import AuditedTransaction
from competition.base.errors import Conflict, NotFound
from competition.tables import Phase
from competition.tasks.versions import Revision


def set_shown_names(
    transaction: AuditedTransaction, phase: Phase, names: Mapping[str, str]
) -> None:
    """Set the names that participants see, by folder name. Other tasks keep theirs."""
    tasks = {task.name: task for task in phase.scored_tasks}
    for name, shown in names.items():
        if name not in tasks:
            raise NotFound(f"{phase.title} has no task {name} to name.")
        if tasks[name].shown_name != shown:
            tasks[name].chosen_name = None if shown == name else shown
            transaction.record(f"Named the task {name} of {phase.title} {shown}, for participants.")
    require_distinct_names(phase)


def name_conflicts(phase: Phase, revision: Revision) -> list[str]:
    """Why two of its tasks would share a leaderboard's column after the revision."""
    shown = {task.name: task.shown_name for task in phase.tasks}
    present = {task.name for task in phase.scored_tasks} | revision.keys()
    uses = Counter(shown.get(name, name) for name in present if revision.get(name, True))
    return [
        f"Two tasks of {phase.title} would be shown as {name}. Give one of them another name."
        for name, count in uses.items()
        if count > 1
    ]


def require_distinct_names(phase: Phase) -> None:
    if conflicts := name_conflicts(phase, {}):
        raise Conflict("\n".join(conflicts))
