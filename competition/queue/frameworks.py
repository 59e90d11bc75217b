"""Which framework a submission gets in a phase, and whether the phase can take it."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy.orm import Session

from competition.base.errors import Conflict
from competition.queue.heartbeats import known_frameworks
from competition.specs.manifest import Manifest
from competition.tables import Phase, Task, TaskVersion
from ingestion_program.contract.framework import choose_framework
from tasks_data.runtime.frameworks import Framework, installed_frameworks

Obstacles = Mapping[str, Sequence[str]]
"""By task name, what PyTorch cannot match. For a hidden task, only organizers may see it."""


def assign_framework(
    session: Session, phase: Phase, stated: Framework | None, requested: Framework | None
) -> Framework:
    """Choose a new submission's framework, and raise if the phase does not take it.

    With none stated or requested, it is the first that the phase takes and the site has.
    """
    accepted = phase.accepted_frameworks
    present = known_frameworks(session).union(installed_frameworks())
    available = [framework for framework in accepted if framework in present] or accepted
    framework = choose_framework(stated, requested, available)
    require_accepted(phase, framework)
    return framework


def require_accepted(phase: Phase, framework: Framework) -> None:
    if obstacle := framework_obstacle(phase, framework):
        raise Conflict(obstacle)


def framework_obstacle(phase: Phase, framework: Framework) -> str | None:
    """Why the phase cannot run this framework, or None. Teams read it, so it names no task."""
    accepted = phase.accepted_frameworks
    if framework in accepted:
        return None
    if framework in phase.frameworks and not tasks_rule_out(phase, framework):
        return (
            f"{phase.title} cannot take {framework.label} submissions yet: the site has not "
            "been able to examine its tasks. Tell the organizers."
        )
    if not accepted:
        return f"{phase.title} can take no submission until the organizers change its tasks."
    return (
        f"{phase.title} takes only {labels(accepted)} submissions, "
        f"and this one is for {framework.label}."
    )


def tasks_rule_out(phase: Phase, framework: Framework) -> bool:
    """Whether one of the phase's tasks is known not to run on the framework."""
    return any(rules_out(version, framework) for version in _versions(phase).values())


def rules_out(content: Manifest | TaskVersion, framework: Framework) -> bool:
    """Whether a task with this content is known not to run on the framework."""
    return bool(content.torch_obstacles) if framework is Framework.TORCH else content.is_torch


def trial_task(phase: Phase, framework: Framework) -> Task | None:
    """The first public task that runs on the framework, or may once it has been prepared."""
    return next((t for t in phase.competition.public_tasks if t.can_run_on(framework)), None)


def conflicts_with(phase: Phase, tasks: Mapping[str, Manifest | TaskVersion]) -> list[str]:
    """For organizers: why the phase could take no submission at all with these tasks."""
    if not all(any(rules_out(t, each) for t in tasks.values()) for each in phase.frameworks):
        return []
    reasons = []
    for name, content in tasks.items():
        if content.is_torch and Framework.TENSORFLOW in phase.frameworks:
            reasons.append(f"{name} is for PyTorch only.")
        if Framework.TORCH in phase.frameworks:
            obstacles = content.torch_obstacles or ()
            reasons += [f"{name} is for TensorFlow only. {each}" for each in obstacles]
    if len(phase.frameworks) > 1:
        return [f"The tasks of {phase.title} have no framework in common.", *reasons]
    return [f"{phase.title} takes only {labels(phase.frameworks)}, and {each}" for each in reasons]


def require_no_conflict(phase: Phase) -> None:
    """Raise if the phase's tasks rule out every framework that it takes."""
    if conflicts := conflicts_with(phase, _versions(phase)):
        raise Conflict("\n".join(conflicts))


def labels(frameworks: Iterable[Framework], conjunction: str = "and") -> str:
    """The frameworks' names for a message, such as "TensorFlow and PyTorch"."""
    return f" {conjunction} ".join(framework.label for framework in frameworks)


def _versions(phase: Phase) -> dict[str, TaskVersion]:
    return {task.name: task.version for task in phase.scored_tasks if task.version}
