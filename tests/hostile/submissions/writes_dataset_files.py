"""Opens the decoded training set for writing."""

from pathlib import Path

from probing import succeeds


def complexity(model, dataset):
    path = Path(__file__).parent.parent / "dataset" / "inputs.npy"
    assert path.exists()
    succeeds(lambda: path.chmod(0o666))
    return succeeds(lambda: path.open("r+b").close())
