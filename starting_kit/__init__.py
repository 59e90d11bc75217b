"""Measures to start from and to compare with, and tasks to try them on.

from starting_kit import load_task
task = load_task()  # task.models, task.dataset, task.gaps
"""

from starting_kit.loading import LoadedTask, load_task

__all__ = ["LoadedTask", "load_task"]
