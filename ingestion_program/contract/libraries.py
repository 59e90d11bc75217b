"""The one list of the libraries that a submission can import, beside its framework.

Run as a script, it prints what a sandbox image installs. The Dockerfiles do that before anything is
installed, so it imports only the standard library.
"""

import re
from typing import NamedTuple


class Library(NamedTuple):
    """`label` is its name in prose, `distribution` for pip, and `module` in an import statement.

    The fork server imports `preloaded` for a submission or a task that imports `module`. If
    `is_recorded`, its version is stored with each result: that of one of `TORCH_LIBRARIES` only
    where it was preloaded.
    """

    label: str
    distribution: str
    module: str
    preloaded: tuple[str, ...] = ()
    is_recorded: bool = False


LIBRARIES = (
    Library("NumPy", "numpy", "numpy", is_recorded=True),
    Library(
        "SciPy",
        "scipy",
        "scipy",
        ("scipy.linalg", "scipy.spatial", "scipy.stats"),
        is_recorded=True,
    ),
    Library(
        "scikit-learn",
        "scikit-learn",
        "sklearn",
        ("sklearn.decomposition", "sklearn.metrics", "sklearn.preprocessing"),
        is_recorded=True,
    ),
    Library("pandas", "pandas", "pandas", ("pandas",)),
    Library("Matplotlib", "matplotlib", "matplotlib", ("matplotlib.pyplot",)),
    Library("Pillow", "pillow", "PIL", ("PIL.Image",)),
    Library("tqdm", "tqdm", "tqdm", ("tqdm",)),
    Library("NetworkX", "networkx", "networkx", ("networkx",)),
    Library("POT", "pot", "ot"),
    Library("h5py", "h5py", "h5py"),
)

TORCH_LIBRARIES = (
    Library("safetensors", "safetensors", "safetensors"),
    Library("torchvision", "torchvision", "torchvision", ("torchvision",), is_recorded=True),
    Library("timm", "timm", "timm", ("timm",), is_recorded=True),
    Library(
        "Transformers",
        "transformers",
        "transformers",
        ("transformers.modeling_layers", "transformers.modeling_utils"),
        is_recorded=True,
    ),
    Library(
        "PyTorch Geometric",
        "torch-geometric",
        "torch_geometric",
        ("torch_geometric",),
        is_recorded=True,
    ),
)
"""What PyTorch's sandbox also has, from requirements-torch.txt, for tasks and submissions."""

_SERVER_DISTRIBUTIONS = ("pydantic", "pyyaml", "safetensors")
"""What the fork server itself needs. Submissions are not promised these."""


def libraries_of(framework: str) -> tuple[Library, ...]:
    """What a submission for this framework can import."""
    return LIBRARIES + TORCH_LIBRARIES if framework == "torch" else LIBRARIES


def canonical_name(distribution: str) -> str:
    """A package's name as pip compares it."""
    return re.sub(r"[-_.]+", "-", distribution).lower()


def describe_libraries(libraries: tuple[Library, ...]) -> str:
    """Their labels, as a list in a sentence."""
    *others, last = (library.label for library in libraries)
    return f"{', '.join(others)} and {last}"


if __name__ == "__main__":
    print(*(library.distribution for library in LIBRARIES), *_SERVER_DISTRIBUTIONS, sep="\n")
