"""What a PyTorch submission is given and may return."""

import shutil

import numpy as np
import pytest

from ingestion_program.contract.limits import Limits
from ingestion_program.contract.submission import SubmissionFiles
from ingestion_program.contract.verdicts import Verdict
from ingestion_program.sandboxes.base import ISOLATING
from ingestion_program.supervision.supervisor import Supervisor
from tasks_data.runtime.environment import Runtime
from tasks_data.runtime.frameworks import Framework
from tasks_data.storage.layout import ModelFiles
from tests.support.bench import LAYERS, open_bench, write_files
from tests.support.sandboxes import launcher_for
from tests.support.tasks import write_model

LOADER = b"""
import torch
from torch.utils.data import DataLoader

def complexity(model, dataset):
    expected = torch.cat([model(x) for x, _ in dataset.batches(5)])
    for workers in (0, 2):
        found = torch.cat([model(x) for x, _ in DataLoader(dataset, 5, num_workers=workers)])
        assert torch.allclose(found, expected)
    # Its processes are still there when the measure returns.
    global batches
    batches = iter(DataLoader(dataset, 12, shuffle=True, num_workers=2, persistent_workers=True))
    return next(batches)[1].sum()
"""


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    with open_bench(tmp_path_factory.mktemp("host"), Framework.TORCH) as bench:
        yield bench


def test_the_model_and_the_dataset_are_as_promised(bench):
    bench.assert_passes("""
        assert isinstance(model, torch.nn.Module) and not any(m.training for m in model.modules())
        assert all(parameter.requires_grad for parameter in model.parameters())
        assert isinstance(dataset, torch.utils.data.Dataset) and len(dataset) == 12
        stored = np.load(HOST + "/inputs.npy")
        for index, (image, label) in enumerate(dataset):
            assert np.array_equal(image, stored[index].transpose(2, 0, 1))
            assert (label.dtype, label.item()) == (torch.int64, index % 3)
        assert (x.shape, y.tolist(), model(x).shape) == ((5, 1, 4, 4), [0, 1, 2, 0, 1], (5, 3))
        trained = {name: value.clone() for name, value in model.named_parameters()}
        model.load_state_dict(model.initial_state)
        assert all(torch.equal(2 * p, trained[name]) for name, p in model.named_parameters())
        assert os.path.isfile(os.path.join(program_dir, "sibling.py"))
    """)


def test_a_task_may_have_no_initial_state(bench):
    shutil.copytree(
        bench.host / "model", bench.host / "bare", ignore=lambda *_: ["weights_init.hdf5"]
    )
    bench.assert_passes("assert not hasattr(model, 'initial_state')", "bare")


def test_a_child_finds_pytorchs_late_imports_done(bench):
    bench.assert_passes("""
        before = set(sys.modules)
        loss = torch.nn.functional.cross_entropy(model(x), y)
        gradients = torch.autograd.grad(loss, list(model.parameters()), create_graph=True)
        sum(gradient.square().sum() for gradient in gradients).backward()
        torch.optim.SGD(model.parameters(), 0.1).step()
        torch.func.vmap(torch.func.jacrev(lambda one: model(one[None])))(x)
        assert len(set(sys.modules) - before) < 10, set(sys.modules) - before
    """)


def test_it_has_the_libraries_but_neither_tensorflow_nor_the_names_of_2020(bench):
    bench.assert_passes("""
        import importlib.util, ot, sklearn.svm
        assert ot.emd2(torch.ones(1), torch.ones(1), torch.full((1, 1), 3.0)) == 3
        assert not {"tensorflow", "keras", "tf_keras"} & sys.modules.keys()
        assert not hasattr(np, "product") and not importlib.util.find_spec("model_utils")
    """)
    assert "A site installs nothing. It has PyTorch," in bench.run("import absent").error


def test_every_run_draws_the_same_random_numbers(bench):
    code = """
        import random
        loader = torch.utils.data.DataLoader(dataset, shuffle=True)
        draws = [random.random(), np.random.rand(), torch.rand([]), hash("a") / 2**63]
        draws += [model.train()(x)[0, 0].detach(), next(iter(loader))[0].sum()]
        return sum(map(float, draws))
    """
    first = bench.run(code).value
    assert first is not None
    assert bench.run(code).value == first
    assert bench.run("return torch.initial_seed()").value == 0


def test_the_server_has_one_thread_or_its_children_could_hang(bench):
    assert bench.run("return len(os.listdir(f'/proc/{os.getppid()}/task'))").value == 1
    assert bench.run("return torch.get_num_threads()").value == 1


@pytest.mark.slow
def test_it_follows_the_settings_of_threads_and_onednn(tmp_path):
    with open_bench(tmp_path, Framework.TORCH, Runtime(threads=2, onednn=False)) as bench:
        for _ in range(2):
            bench.assert_passes("""
                assert (torch.get_num_threads(), torch.backends.mkldnn.enabled) == (2, False)
                assert torch.ones(2**20).sum() == 2**20
                assert len(os.listdir(f"/proc/{os.getppid()}/task")) == 1
            """)


@pytest.mark.parametrize(
    "result",
    [
        "2",
        "np.array([[2]])",
        "torch.tensor([[2]])",
        "torch.tensor(2.0, dtype=torch.bfloat16)",
        "torch.ones(1, requires_grad=True) * 2",
    ],
)
def test_a_tensor_of_one_element_is_a_value(bench, result):
    outcome = bench.run(f"return {result}")
    assert (outcome.value, outcome.log) == (2, "")


@pytest.mark.parametrize(
    ("result", "found"),
    [
        ("torch.zeros(1).log()", "-inf"),
        ("torch.tensor(1j)", "1j"),
        ("model(x)", "an array of the shape (5, 3)"),
        ("torch.zeros(0)", "an array of the shape (0,)"),
    ],
)
def test_any_other_tensor_is_a_bad_value(bench, result, found):
    outcome = bench.run(f"return {result}")
    assert outcome.verdict is Verdict.BAD_VALUE
    assert f"returned {found}" in outcome.error


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("torch.empty(2**28, 2**28)", Verdict.MEMORY_LIMIT),
        ("raise torch.cuda.OutOfMemoryError", Verdict.MEMORY_LIMIT),
        ("model(x[:, :, :2])", Verdict.EXCEPTION),
    ],
)
def test_only_a_refused_allocation_is_the_memory_limit(bench, code, verdict):
    assert bench.run(code).verdict is verdict


def test_a_refused_view_is_followed_by_the_remedy(bench):
    assert "Use reshape, not view" in bench.run("return model[0](x).view(5, -1)").error


def test_the_version_is_recorded(bench):
    bench.assert_passes("")
    assert bench.supervisor.runtime["torch"].startswith("2.")
    assert "tensorflow" not in bench.supervisor.runtime


@pytest.mark.slow
def test_a_model_that_does_not_load_is_our_fault(bench):
    write_model(bench.host / "broken", [4, 4, 1], LAYERS, [[np.zeros(3, "f")]])
    outcome = bench.run("return 1", "broken")
    assert outcome.verdict is Verdict.PLATFORM_FAULT
    assert "has the shape (3,) where the model needs (2, 2, 1, 2)" in outcome.error


@pytest.mark.slow
@pytest.mark.parametrize("kind", ISOLATING)
def test_a_data_loader_with_processes_works_in_a_sandbox(kind, tmp_path):
    launcher, submission = (
        launcher_for(kind, Framework.TORCH),
        SubmissionFiles({"complexity.py": LOADER}),
    )
    write_files(tmp_path)
    with Supervisor(launcher, submission, tmp_path, Limits(), Runtime()) as supervisor:
        for _ in range(2):
            outcome = supervisor.run(ModelFiles.in_folder(tmp_path / "model"))
            assert outcome.value == 12, outcome.error + outcome.log
