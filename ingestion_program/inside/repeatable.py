"""Makes a submission give the same value on every run."""

import os
import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np

from ingestion_program.backends.base import Backend
from tasks_data.runtime.environment import Runtime

SEED = 0

_entropy = random.Random(SEED)
"""Takes the place of the operating system's randomness, for generators made without a seed."""

# Each forked process, such as a DataLoader's worker, gets a stream of its own.
os.register_at_fork(
    after_in_child=lambda: _entropy.seed(_entropy.getrandbits(128)),
    after_in_parent=lambda: _entropy.getrandbits(128),
)


@contextmanager
def repeatable(backend: Backend, runtime: Runtime) -> Iterator[None]:
    """Patches sources of randomness within the block, so that `seed` fixes all that follows."""
    seed_generator = random.Random.seed

    def seed_from_entropy(self: random.Random, a: int | None = None, version: int = 2) -> None:
        seed_generator(self, _entropy.getrandbits(128) if a is None else a, version)

    with ExitStack() as undo:
        for owner, name, value in (
            (np.random.bit_generator, "randbits", _entropy.getrandbits),
            (random.Random, "seed", seed_from_entropy),
            (random, "seed", partial(seed_from_entropy, random._inst)),
            *backend.repeatable_settings(runtime),
        ):
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield


def seed(backend: Backend, number: int | None = None) -> None:
    """Seeds Python, NumPy, the framework and generators that are made without a seed."""
    number = SEED if number is None else number
    random.seed(number)
    np.random.seed(number)
    backend.seed(number)
    # Not the stream of `random` itself.
    _entropy.seed("entropy" if number == SEED else f"entropy {number}")
