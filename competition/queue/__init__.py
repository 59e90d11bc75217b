"""The work queue, which is kept in the database. This module exports what a worker calls.

A writer locks an evaluation before it changes its state or that of its runs, and names the state or
the token that it expects.
"""

from competition.queue.leases import LEASE, Claim, claim_model, hand_back, record_wait, renew_many
from competition.queue.order import has_waiting_teams, next_task_run
from competition.queue.outcomes import store_outcome
from competition.queue.sweeping import sweep

__all__ = [
    "LEASE",
    "Claim",
    "claim_model",
    "hand_back",
    "has_waiting_teams",
    "next_task_run",
    "record_wait",
    "renew_many",
    "store_outcome",
    "sweep",
]
