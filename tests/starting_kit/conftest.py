"""The tests here run TensorFlow in their own process, with the sandbox's settings."""

import os

from tasks_data.runtime.environment import Runtime

os.environ.update(Runtime().environment())
