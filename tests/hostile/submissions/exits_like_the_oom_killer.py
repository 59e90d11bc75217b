"""Dies of SIGKILL, which is not proof that memory ran out."""

import os
import signal


def complexity(model, dataset):
    os.kill(os.getpid(), signal.SIGKILL)
