"""`pgdl verify`: checks a competition's results.zip."""

import sys
from pathlib import Path

import click

from pgdl.terminal import echo, note
from tasks_data.base.errors import first_lines

_MOST_PROBLEMS = 30


@click.command()
@click.argument("archive", type=click.Path(path_type=Path))
@click.option("--fingerprint", metavar="HEX", help="The one that the site or the organizers give.")
def verify(archive: Path, fingerprint: str | None) -> None:
    """Check a results.zip, or the folder that it was unpacked into. Exits with 1 on any change.

    Where the tasks are released, it computes each score and rank again.
    """
    from scoring_program.archive.verifying import verify_archive

    found = verify_archive(archive)
    if fingerprint is not None and fingerprint.strip().lower() != found.fingerprint:
        found.problems.insert(0, f"Its fingerprint is another: {found.fingerprint}")
    if found.problems:
        lines = first_lines(found.problems, _MOST_PROBLEMS)
        note("\n".join([f"{archive} is not as it was published.", *lines]))
        sys.exit(1)
    lines = [f"Results of {found.results.title}: its files agree with each other."]
    for phase in found.results.phases:
        is_released = any(task.reference for task in phase.tasks)
        count = sum(not entry.is_outdated for entry in phase.entries)
        outdated = len(phase.entries) - count
        lines.append(
            f"  {phase.title}: all {count} scores and their ranks were computed again, and agree."
            + (f" {outdated} from outdated tasks could not be." if outdated else "")
            if is_released
            else f"  {phase.title}: no score was computed again, as its tasks are not released."
        )
    lines.append(
        "It has that fingerprint, so it is unchanged."
        if fingerprint
        else f"It is the site's own if the site gives this fingerprint: {found.fingerprint}"
    )
    echo("\n".join(lines))
