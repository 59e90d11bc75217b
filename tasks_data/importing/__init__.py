"""Turns a researcher's trained Keras or PyTorch models into a task.

from tasks_data.importing import import_task
import_task("runs.csv", "tasks", name="mine", train=(x_train, y_train))
"""

from tasks_data.importing.task import import_task

__all__ = ["import_task"]
