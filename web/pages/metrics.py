"""`/metrics`, for Prometheus. It is read from the database, so all site processes agree."""

import hmac
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from textwrap import shorten

from flask import Blueprint, Response, request
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from sqlalchemy.orm import Session

from competition.base.errors import NotAllowed
from competition.mail.delivery import count_waiting_mail
from competition.organizing.fleet import WorkerReport, WorkerState, list_workers
from competition.queue.status import finished_evaluations, queue_status, total_slot_seconds
from web.context import db_session, fleet, platform

blueprint = Blueprint("metrics", __name__)

_MAX_REASON_LENGTH = 300
_HINT = b"# With PGDL_METRICS_TOKEN as a bearer token, the queue and each worker are here too.\n"


@blueprint.get("/metrics")
def scrape() -> Response:
    if request.authorization is None:
        text = _HINT + generate_latest(_Collector([_slots()]))
    else:
        _require_token(request.authorization.token or "")
        text = generate_latest(
            _Collector([_slots(), *_queue(db_session()), *_workers(db_session()), _mail()])
        )
    return Response(text, content_type=CONTENT_TYPE_LATEST)


@dataclass(frozen=True)
class _Collector:
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


def _require_token(given: str) -> None:
    """Check the metrics token. The queue would reveal how long each hidden model takes."""
    token = platform().settings.metrics_token
    if not (token and hmac.compare_digest(given.encode(), token.get_secret_value().encode())):
        raise NotAllowed("This is not the site's PGDL_METRICS_TOKEN.")


def _slots() -> Metric:
    return GaugeMetricFamily("pgdl_slots", "Slots that can take work.", fleet().slots)


def _mail() -> Metric:
    waiting = count_waiting_mail(db_session())
    return GaugeMetricFamily("pgdl_mail_waiting", "Messages that are not sent yet.", waiting)


def _queue(session: Session) -> Iterator[Metric]:
    queue = queue_status(session)
    yield _labelled("state", "pgdl_evaluations", "Unfinished evaluations.", queue.evaluations)
    models = {"running": queue.models_running, "waiting": queue.models_waiting}
    yield _labelled("state", "pgdl_models", "Models of unfinished evaluations.", models)
    yield GaugeMetricFamily("pgdl_checks_waiting", "Tasks to be checked.", queue.checks_waiting)
    yield GaugeMetricFamily("pgdl_queue_stalled", "1 while work stands still.", bool(queue.warning))
    if queue.drain_seconds is not None:
        yield GaugeMetricFamily("pgdl_queue_drain_seconds", "An estimate.", queue.drain_seconds)
    yield _labelled(
        "verdict",
        "pgdl_evaluations_finished",
        "Trials and scored runs that have ended.",
        finished_evaluations(session),
        CounterMetricFamily,
    )
    yield CounterMetricFamily("pgdl_slot_seconds", "Spent on models.", total_slot_seconds(session))


def _workers(session: Session) -> Iterator[Metric]:
    workers = list_workers(session)
    states = Counter(worker.state for worker in workers)
    yield _labelled(
        "state", "pgdl_workers", "Workers.", {state: states[state] for state in WorkerState}
    )
    running = [each for each in workers if each.is_running]
    for field, meaning in {
        "busy_slots": "Slots that hold a model.",
        "free_disk_bytes": "Free space in the data directory.",
        "cache_bytes": "The size of the cache.",
    }.items():
        values = {worker.name: getattr(worker, field) or 0 for worker in running}
        yield _labelled("worker", f"pgdl_worker_{field}", meaning, values)
    out = {worker.name: sum(slot.is_out for slot in worker.slot_problems) for worker in running}
    yield _labelled("worker", "pgdl_worker_gpus_out", "Cards that take no work.", out)
    yield _slot_problems(running)


def _slot_problems(workers: list[WorkerReport]) -> Metric:
    metric = GaugeMetricFamily(
        "pgdl_gpu_problem",
        "1 for each card that is out, or limited in what it runs.",
        labels=["worker", "gpu", "state", "reason"],
    )
    for worker in workers:
        for slot in worker.slot_problems:
            reason = shorten(" ".join(slot.problems), _MAX_REASON_LENGTH)
            state = "out" if slot.is_out else "limited"
            metric.add_metric([worker.name, slot.gpu or "", state, reason], 1)
    return metric


def _labelled(
    label: str,
    name: str,
    meaning: str,
    values: Mapping[str, float],
    kind: type[GaugeMetricFamily | CounterMetricFamily] = GaugeMetricFamily,
) -> Metric:
    metric = kind(name, meaning, labels=[label])
    for key, value in values.items():
        metric.add_metric([str(key)], value)
    return metric
