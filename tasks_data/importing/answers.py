"""An imported task's reference data: its design, and the accuracies that were measured."""

from collections.abc import Mapping, Sequence

from tasks_data.base.errors import InputError
from tasks_data.importing.runs import ACCURACIES, Run
from tasks_data.reference import reference_text
from tasks_data.sweeps.axes import NAME_THE_AXES
from tasks_data.sweeps.design import Design, read_design, thin_cells


def scorable_design(runs: Sequence[Run], axes: Sequence[str], bins: int) -> Design:
    """The runs' design. Raises InputError if it is too thin to score."""
    design = read_design([run.row for run in runs], axes, bins)
    if thin := thin_cells(design.axes):
        fewer = " Fewer --bins would merge values." if design.unbinned and bins > 2 else ""
        remedy = f"{thin}{fewer} To leave one out, {NAME_THE_AXES}."
        raise InputError("\n".join([*design.lines(), remedy]))
    return design


def answers_text(
    design: Design, runs: Sequence[Run], measured: Sequence[Mapping[str, float]]
) -> str:
    """The model_configs.json. An accuracy that was not measured is the table's."""
    entries = []
    for number, (run, found) in enumerate(zip(runs, measured, strict=True)):
        metrics = {column: {**run.metrics, **found}[column] for column in ACCURACIES}
        unbinned = {name: cells[number] for name, cells in design.unbinned.items()}
        entries.append({"metrics": metrics, **({"unbinned": unbinned} if unbinned else {})})
    return reference_text(design.axes, entries)
