"""The frameworks that a submission can be written for. Imports neither of them."""

from enum import StrEnum
from importlib.util import find_spec

from tasks_data.base.distribution import extra_command, is_kit_only
from tasks_data.base.errors import InputError


class Framework(StrEnum):
    """A framework. Members are in order of preference, and a value is its package's name."""

    TENSORFLOW = "tensorflow"
    TORCH = "torch"

    @property
    def label(self) -> str:
        return "PyTorch" if self is Framework.TORCH else "TensorFlow"

    @property
    def install_command(self) -> str:
        if is_kit_only():
            return extra_command(self)
        if self is Framework.TORCH:
            return "make setup-torch (in a checkout), or pip install 'torch>=2.11'"
        return "pip install 'tensorflow==2.21.*' 'tf-keras==2.21.*'"


def installed_frameworks() -> list[Framework]:
    """The frameworks that this interpreter can import."""
    return [framework for framework in Framework if find_spec(framework)]


def default_framework() -> Framework:
    """TensorFlow, unless only PyTorch is installed."""
    return next(iter(installed_frameworks()), Framework.TENSORFLOW)


def require_installed(framework: Framework) -> None:
    if framework not in installed_frameworks():
        raise InputError(f"{framework.label} is not installed. Run: {framework.install_command}")
