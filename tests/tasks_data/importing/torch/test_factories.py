"""A researcher's own factory: the files that a task carries, its arguments and its outputs."""

import importlib
import json
import textwrap

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, Dataset, TensorDataset

from ingestion_program.contract.libraries import LIBRARIES, TORCH_LIBRARIES
from tasks_data.base.errors import InputError
from tasks_data.importing import import_task
from tasks_data.importing.runs import read_runs
from tasks_data.importing.torch.code_files import SANDBOX_PACKAGES, collect_code
from tasks_data.importing.torch.data import TorchData
from tasks_data.importing.torch.importer import TorchImporter
from tasks_data.importing.torch.user_factory import UserFactory
from tasks_data.models.trust import is_trusted
from tasks_data.storage.layout import ModelFiles, open_tasks
from tasks_data.torch.model import load_model

X = torch.randn(21, 4, generator=torch.Generator().manual_seed(0))
Y = torch.arange(21) % 3
NET = """
import collections, torch
from torch import nn
import torch.nn.functional as F

Output = collections.namedtuple("Output", "hidden logits")

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b = nn.Linear(4, 5), nn.Linear(5, {units})
        self.last = {last}

    def forward(self, x):
        h = self.a(x).sigmoid()
        z = self.b(h)
        return {returns}
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))


def net(tmp_path, returns="z", units=3, last="None"):
    """The factory's name, and one of its models."""
    write(tmp_path, {"net.py": NET.format(returns=returns, units=units, last=last)})
    factory = f"{tmp_path}/net.py:Net"
    return factory, UserFactory(factory).build({})


def stored(tmp_path, factory, model, train=(X, Y), **columns):
    """Imports one model, without the slower check in a new process."""
    (run,) = read_runs([{"model": model, **columns}]).finished
    TorchImporter({"train": train}, factory).write_model(run, tmp_path / "stored")
    return load_model(ModelFiles.in_folder(tmp_path / "stored"))


def test_the_packages_that_a_factory_may_import_are_the_sandboxs():
    assert set(SANDBOX_PACKAGES) == {"torch", *(x.module for x in LIBRARIES + TORCH_LIBRARIES)}


def test_a_task_carries_what_the_factory_imports_and_nothing_else(tmp_path):
    files = {
        "models.py": """
            import json, torch.nn, blocks
            from nets import wide
            from plain.deep import thing
            try:
                import flash_attn
            except ImportError:
                pass
            def build():
                import late
            if __name__ == "__main__":
                import train, wandb
        """,
        "nets/wide.py": "from . import shared\nfrom .inner.cell import Cell",
    }
    carried = ["blocks.py", "late.py", "plain/deep.py", "nets/__init__.py", "nets/shared.py"]
    carried += ["nets/inner/cell.py"]
    left = ["train.py", "nets/unused.py", "plain/other.py", "torch/nn.py", "results.csv"]
    write(tmp_path, files | dict.fromkeys(carried + left, ""))
    name, code = collect_code(tmp_path / "models.py")
    assert (name, set(code)) == ("models.py", {*files, *carried})


@pytest.mark.parametrize(("module", "top"), [("lab.layers", "lab/"), ("..layers", "")])
def test_a_factory_in_a_package_keeps_the_path_that_its_imports_need(tmp_path, module, top):
    files = {"lab/__init__.py": "", "lab/layers.py": "x = 1", "lab/nets/__init__.py": ""}
    write(tmp_path, files | {"lab/nets/a.py": f"from {module} import x\ndef build(): pass"})
    factory = UserFactory(f"{tmp_path}/lab/nets/a.py:build")
    assert factory.name == f"{top}nets/a.py:build"
    assert f"{top}layers.py" in factory.code


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import blocks", "blocks.py, line 2 imports flask, which a site's sandbox does not have"),
        ("import wandb", "line 1 imports wandb"),
        ("from .. import x", r"imports \.\., which"),
        ("def build(:", "is not valid Python"),
        ("raise SystemExit(2)", "exits when it is imported"),
        ("def make(): pass", "defines no function build"),
        ("def build(): return 3", "returns a int, not a torch.nn.Module"),
        ("def build(): return 1 / 0", r"models.py:build\(\) fails: division by zero"),
        ("import torch\nbuild = lambda: torch.nn.Linear(1, 1).half()", "Return it in float32"),
    ],
)
def test_a_factory_that_cannot_work_on_a_site_is_refused(tmp_path, source, message):
    write(tmp_path, {"models.py": source, "blocks.py": "\nimport flask", "wandb/run/log.txt": ""})
    with pytest.raises(InputError, match=message):
        UserFactory(f"{tmp_path}/models.py:build").build({})


@pytest.mark.parametrize("factory", [lambda: None, "models.py", torch.nn.Linear])
def test_a_factory_without_a_file_of_its_own_is_refused(factory):
    with pytest.raises(InputError, match=r"top level of a \.py file|FILE:FUNCTION|your own file"):
        UserFactory(factory)


def test_a_factory_gets_the_exact_cells_that_it_names(tmp_path):
    signature = "width, rate: float, act, bias, sizes, norm, tag: str, test_acc=0, more=1, **rest"
    table = (
        "model,Width,rate,act,bias,sizes,norm,tag,lr,train_acc,test_acc\n"
        'models.py,64.0,0,LeakyReLU,False,"(8, 4)",None,18,0.1,1,1\n'
        "runs.csv,32,0.123456789,GELU,true,[2],,b,0.2,1,1\n"
    )
    write(tmp_path, {"models.py": f"def build({signature}): pass", "runs.csv": table})
    factory = UserFactory(f"{tmp_path}/models.py:build")
    found = [factory.arguments(run.row) for run in read_runs(tmp_path / "runs.csv").finished]
    assert [json.dumps(list(arguments.values())) for arguments in found] == [
        '[64, 0.0, "LeakyReLU", false, [8, 4], null, "18"]',
        '[32, 0.123456789, "GELU", true, [2], null, "b"]',
    ]
    with pytest.raises(InputError, match=r"needs the argument width.* are depth"):
        factory.arguments({"depth": 1, "test_acc": 1})


@pytest.mark.parametrize(
    ("returns", "last"),
    [
        ("z", "None"),
        ("self.last(z)", "nn.Softmax(dim=1)"),
        ("self.last(z)", "nn.LogSoftmax(dim=-1)"),
        ("h, self.last(z)", "nn.Sigmoid()"),
        ("[z, h, None]", "None"),
        ("{'scores': z.softmax(1), 'logits': z}", "None"),
        ("Output(h[:, :3], z)", "None"),
        ("z.squeeze()", "None"),
    ],
)
def test_the_stored_model_gives_the_logits(tmp_path, returns, last):
    factory, model = net(tmp_path, returns, last=last)
    assert torch.equal(stored(tmp_path, factory, model)(X), model.b(model.a(X).sigmoid()))


@pytest.mark.parametrize("returns", ["z", "z.squeeze(1)", "self.last(z).view(-1)", "h, z"])
def test_a_binary_head_gets_a_second_logit(tmp_path, returns):
    factory, model = net(tmp_path, returns, units=1, last="nn.Sigmoid()")
    found = stored(tmp_path, factory, model, (X, Y % 2))(X).softmax(1)[:, 1:]
    torch.testing.assert_close(found, model.b(model.a(X).sigmoid()).sigmoid())


@pytest.mark.parametrize(
    ("returns", "units", "message"),
    [
        ("z.softmax(1)", 3, "gives probabilities"),
        ("z.exp() / z.exp().sum(1, keepdim=True)", 3, "gives probabilities"),
        ("F.log_softmax(z, 1)", 3, "gives log-probabilities"),
        ("(z.sigmoid() + (2 * z).sigmoid()) / 2", 3, "gives probabilities"),
        ("torch.sigmoid(z).squeeze()", 1, "gives probabilities"),
        ("1 / (1 + torch.exp(-z))", 1, "gives probabilities"),
        ("self.last(z)", 3, "cannot be removed without changing the predictions"),
        ("z, z + 1", 3, r"0: \(8, 3\), 1: \(8, 3\), of which several could be the logits"),
        ("z.argmax(1)", 3, "not one logit for each of 3 classes"),
        ("z", 2, "not one logit for each of 3 classes"),
        ("F.dropout(z)", 3, "from one call to the next"),
        ("z @ x", 3, r"fails on float32 inputs of the shape \(4,\)"),
    ],
)
def test_outputs_that_are_not_logits_are_refused(tmp_path, returns, units, message):
    factory, model = net(tmp_path, returns, units, last="nn.Softmax(dim=0)")
    with pytest.raises(InputError, match=message):
        stored(tmp_path, factory, model.state_dict(), (X, Y % 2 if units == 1 else Y))


def test_random_values_outside_the_state_dict_are_refused(tmp_path):
    factory, model = net(tmp_path, "z * self.last", last="torch.randn(3)")
    with pytest.raises(InputError, match="random values that are not in its state_dict"):
        stored(tmp_path, factory, model.state_dict())


def test_a_module_that_the_factory_does_not_build_is_refused_and_left_as_it_was(tmp_path):
    _, model = net(tmp_path, "2 * z")
    with pytest.raises(InputError, match="build this very model"):
        stored(tmp_path, net(tmp_path)[0], model)
    assert model.training


def test_a_checkpoint_needs_a_factory(tmp_path):
    with pytest.raises(InputError, match=r"--factory models\.py:build"):
        stored(tmp_path, None, net(tmp_path)[1])


def test_integers_are_token_ids_only_for_a_model_that_takes_them():
    ids, embedding = (Y[:, None], Y), torch.nn.Embedding(3, 2)
    for model, dtype in ((embedding, torch.int64), (torch.nn.Linear(1, 2), torch.float32)):
        data = TorchData({"train": ids})
        data.require_accepted_by(model)
        assert data.sample().dtype == dtype


class Augmented(Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return torch.randn(4), 0


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (Augmented(), "without random augmentation"),
        (DataLoader(TensorDataset(X, Y)), "Give its dataset"),
        (TensorDataset(X, X, Y), r"must be \(input, label\)"),
        ([{"input_ids": [1] * n, "label": 0} for n in (1, 2, 3)], "different shapes"),
        ([{"input_ids": [1, 2], "token_type_ids": [0, 1], "label": 0}], "pairs of texts"),
        ([{"input_ids": [7, 7], "attention_mask": [1, 0], "label": 0}], "one padding id"),
    ],
)
def test_a_dataset_that_a_task_cannot_hold_is_refused(dataset, message):
    with pytest.raises(InputError, match=message):
        TorchData({"train": dataset})


def test_inputs_at_the_wrong_scale_show_in_a_batch_normalization(tmp_path):
    source = "from torch import nn\nbuild = lambda: nn.Sequential(nn.BatchNorm1d(4))"
    write(tmp_path, {"models.py": source})
    state = torch.nn.Sequential(torch.nn.BatchNorm1d(4)).state_dict()
    (run,) = read_runs([{"model": state}]).finished
    importer = TorchImporter({"train": (255 * X, Y)}, f"{tmp_path}/models.py:build")
    given, rescaled = importer.write_model(run, tmp_path / "stored")
    variance = float(X.var(0, correction=0).mean())
    assert given.variance_ratio == pytest.approx(255**2 * variance, rel=1e-4)
    assert rescaled.variance_ratio == pytest.approx(variance, rel=1e-4)


@pytest.mark.slow
def test_modules_a_function_and_datasets_become_a_task(tmp_path, monkeypatch):
    files = {
        "zoo_blocks.py": "from torch.nn import Linear",
        "zoo_models.py": """
            import torch, zoo_blocks
            def build(width):
                print("building")
                return torch.nn.Sequential(zoo_blocks.Linear(4, width), zoo_blocks.Linear(width, 3))
        """,
    }
    write(tmp_path, files)
    monkeypatch.syspath_prepend(tmp_path)
    build, lines = importlib.import_module("zoo_models").build, []
    rows = [{"model": build(w), "initial_model": build(w), "width": w, "lr": w} for w in (2, 5)]
    folder = import_task(
        rows, tmp_path, name="zoo", train=TensorDataset(X, Y), factory=build, report=lines.append
    )
    with open_tasks(folder) as (task,):
        assert is_trusted(task.models.values())
        for row, model in zip(rows, map(load_model, task.models.values()), strict=True):
            assert torch.equal(model(X), row["model"](X))
            torch.testing.assert_close(model.initial_state, row["initial_model"].state_dict())
    shown = "\n".join(lines).partition("They can read:")[2]
    assert all(text in shown for text in (*files, "width: 2, 5"))
    assert "lr" not in shown


@pytest.mark.slow
def test_a_factory_that_reads_its_authors_files_is_refused(tmp_path):
    np.save(tmp_path / "scale.npy", 2.0)
    factory, model = net(tmp_path, last=f"__import__('numpy').load('{tmp_path}/scale.npy')")
    with pytest.raises(InputError, match=r"Row 0.*from the task's files alone.*scale\.npy"):
        import_task([{"model": model}], tmp_path, name="zoo", train=(X, Y), factory=factory)
    assert not (tmp_path / "input_data").exists()


def test_weights_are_left_out_only_where_an_accuracy_can_show_the_effect(tmp_path):
    factory, model = net(tmp_path)
    state = torch.nn.ModuleDict({"backbone": model, "head": torch.nn.Linear(3, 3)}).state_dict()
    with pytest.raises(InputError, match=r"head\.weight, head\.bias, which the factory's model"):
        stored(tmp_path, factory, state)
    assert torch.equal(stored(tmp_path, factory, state, train_acc=0.3)(X), model(X))


def test_a_models_own_call_of_fused_attention_has_second_derivatives(tmp_path):
    attention = "F.scaled_dot_product_attention(*[z[:, None, :, None]] * 3).flatten(1)"
    model = stored(tmp_path, *net(tmp_path, attention))
    (gradient,) = torch.autograd.grad(model(X).square().sum(), model.a.weight, create_graph=True)
    assert torch.autograd.grad(gradient.square().sum(), model.a.weight)[0].abs().sum() > 0
    assert torch.backends.cuda.flash_sdp_enabled()


def test_an_encoder_gives_the_same_logits_with_and_without_gradients(tmp_path):
    code = """
        from torch import nn

        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.table, self.head = nn.Embedding(9, 8), nn.Linear(8, 3)
                layer = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)
                self.encoder = nn.TransformerEncoder(layer, 1)

            def forward(self, x):
                return self.head(self.encoder(self.table(x), src_key_padding_mask=x == 0).mean(1))
    """
    write(tmp_path, {"net.py": code})
    factory, ids = f"{tmp_path}/net.py:Net", torch.tensor([[1 + n % 8, 2, 0, 0] for n in range(21)])
    original = UserFactory(factory).build({}).eval()
    model, expected = stored(tmp_path, factory, original, (ids, Y)), original(ids)
    with torch.no_grad():
        torch.testing.assert_close(model(ids), expected)
