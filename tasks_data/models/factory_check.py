"""Checks the files of a model with a factory, without running its code."""

from tasks_data.base.errors import TaskError, listing
from tasks_data.models.factory_config import FactoryConfig
from tasks_data.storage.code import code_files
from tasks_data.storage.layout import CODE_FOLDER, TENSORS_FILE, WEIGHTS_FILE, ModelFiles
from tasks_data.storage.tensors import non_finite_tensors, tensor_shapes

_PICKLE_SUFFIXES = {".bin", ".ckpt", ".pickle", ".pkl", ".pt", ".pt2", ".pth"}


def check_factory(config: FactoryConfig, files: ModelFiles) -> None:
    """Raises TaskError unless the model has the kinds of file that its config needs."""
    folder = files.config.parent
    if not files.is_torch:
        raise TaskError(
            f"{files.config} names a factory, so the model needs {TENSORS_FILE} "
            f"and no {WEIGHTS_FILE}."
        )
    if config.code_file is None:
        if files.code:
            raise TaskError(
                f"{files.code} is not used, as {config.factory} is built in. Delete it."
            )
    elif files.code is None or config.code_file not in code_files(files.code):
        raise TaskError(f"{folder / CODE_FOLDER / config.code_file} is missing.")


def check_no_pickles(files: ModelFiles) -> None:
    for path in sorted(files.config.parent.iterdir()):
        if path.suffix.lower() in _PICKLE_SUFFIXES:
            raise TaskError(
                f"{path} is not allowed, as loading such a file can run code. "
                f"`pgdl task import` converts a checkpoint to {TENSORS_FILE}."
            )


def check_tensors(files: ModelFiles) -> None:
    """Raises TaskError unless the weights are finite. Only the factory knows their keys."""
    if keys := non_finite_tensors(files.weights):
        raise TaskError(
            f"{files.weights} holds weights that are not finite, in {listing(keys, 3)}: "
            "training diverged."
        )
    if initial := files.initial_weights:
        shapes = tensor_shapes(files.weights)
        if any(shapes.get(key, shape) != shape for key, shape in tensor_shapes(initial).items()):
            raise TaskError(f"{initial} has other shapes than the trained weights.")
        if non_finite_tensors(initial):
            raise TaskError(f"{initial} holds weights that are not finite.")
