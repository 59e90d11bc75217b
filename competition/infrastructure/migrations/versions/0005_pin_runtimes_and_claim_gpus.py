"""Pin runtimes and claim GPUs"""

import json
from collections import Counter
from typing import Any, NamedTuple

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_SHARED = ("device", "gpu", "threads", "onednn")
# The values of the scores that stand, and of the evaluations that are under way.
_VALUES = sa.text(
    "SELECT evaluations.id, evaluations.state, framework, CAST(runtime AS TEXT), COUNT(*)"
    " FROM model_runs JOIN task_runs ON task_runs.id = task_run_id"
    " JOIN evaluations ON evaluations.id = evaluation_id"
    " JOIN submissions ON submissions.id = submission_id"
    " WHERE phase_id = :phase AND kind = 'scored' AND model_runs.verdict = 'ok'"
    " AND (evaluations.state != 'finished' OR (is_official AND evaluations.verdict = 'ok'))"
    " GROUP BY evaluations.id, evaluations.state, framework, CAST(runtime AS TEXT)"
    " ORDER BY evaluations.id"
)

_Facts = tuple[tuple[str, Any], ...]
"""What a run recorded of the pin. A framework's version is under the framework's name."""


class _Values(NamedTuple):
    evaluation_id: int
    is_scored: bool
    facts: _Facts
    number: int


def upgrade() -> None:
    op.add_column("phases", sa.Column("device", sa.String(32)))
    op.add_column(
        "evaluations",
        sa.Column("runtime_differs", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    op.add_column(
        "workers", sa.Column("slot_reports", sa.Text(), server_default="[]", nullable=False)
    )
    op.create_table(
        "gpu_claims",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Text(), nullable=False),
        sa.Column("worker", sa.Text(), nullable=False),
        sa.Column("renewed_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_gpu_claims")),
        sa.UniqueConstraint("uuid", name=op.f("uq_gpu_claims_uuid")),
    )
    runtimes = op.create_table(
        "phase_runtimes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("phase_id", sa.Integer(), nullable=False),
        sa.Column("pin", sa.Text(), nullable=False),
        sa.Column("settled", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["phase_id"], ["phases.id"], name=op.f("fk_phase_runtimes_phase_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_phase_runtimes")),
        sa.UniqueConstraint("phase_id", name=op.f("uq_phase_runtimes_phase_id")),
    )
    connection = op.get_bind()
    for phase_id in connection.scalars(sa.text("SELECT id FROM phases ORDER BY id")).all():
        values = [
            _Values(evaluation_id, state == "finished", _facts(framework, record), number)
            for evaluation_id, state, framework, record, number in connection.execute(
                _VALUES, {"phase": phase_id}
            )
        ]
        settled = _filled({}, [each for each in values if each.is_scored])
        pin = _filled(settled, values)
        connection.execute(
            runtimes.insert().values(phase_id=phase_id, pin=_text(pin), settled=_text(settled))
        )
        for evaluation_id in {each.evaluation_id for each in values if not _agree(pin, each.facts)}:
            connection.execute(
                sa.text("UPDATE evaluations SET runtime_differs = TRUE WHERE id = :id"),
                {"id": evaluation_id},
            )


def _facts(framework: str, record: str | None) -> _Facts:
    runtime = json.loads(record or "null") or {}
    facts = {name: runtime.get(name) for name in ("gpu", "threads", "onednn")}
    if "sandbox" in runtime:
        facts["device"] = "gpu" if "gpu" in runtime else "cpu"
    if version := runtime.get(framework):
        facts[framework] = ".".join(version.split(".")[:2])
    return tuple((name, value) for name, value in facts.items() if value is not None)


def _filled(pin: dict[str, Any], values: list[_Values]) -> dict[str, Any]:
    """Fill a pin from the most used hardware and settings, then the most used versions on those."""

    def shared(facts: _Facts) -> _Facts:
        return tuple(fact for fact in facts if fact[0] in _SHARED)

    uses, shared_uses = Counter[_Facts](), Counter[_Facts]()
    for each in values:
        uses[each.facts] += each.number
        shared_uses[shared(each.facts)] += each.number
    for facts in sorted(uses, key=lambda facts: (-shared_uses[shared(facts)], -uses[facts])):
        if _agree(pin, facts):
            pin = pin | dict(facts)
    return pin


def _agree(pin: dict[str, Any], facts: _Facts) -> bool:
    return all(pin.get(name, value) == value for name, value in facts)


def _text(pin: dict[str, Any]) -> str:
    versions = {name: value for name, value in pin.items() if name not in _SHARED}
    shared = {name: pin.get(name) for name in _SHARED}
    return json.dumps(shared | {"versions": versions}, sort_keys=True)
