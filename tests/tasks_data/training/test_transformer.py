"""The family `transformer`, and the models that its factory builds."""

import json

import pytest

from tasks_data.base.errors import InputError
from tasks_data.storage.decoded import decoded
from tasks_data.storage.layout import open_tasks
from tasks_data.training.recipe import find_recipe, read_recipe
from tasks_data.training.task_build import TaskBuild
from tasks_data.training.validation import require_effective
from tests.support.environments import require_torch
from tests.support.recipes import write_recipe, write_reviews

torch = require_torch()

from tasks_data.torch.dataset import load_dataset  # noqa: E402
from tasks_data.torch.factories.transformer import Attention, build  # noqa: E402
from tasks_data.torch.model import load_model  # noqa: E402

SIZES = {"classes": 3, "width": 4, "depth": 2, "heads": 2, "hidden": 5}


def test_attention_is_pytorchs():
    torch.manual_seed(0)
    ours, theirs = Attention(6, 3), torch.nn.MultiheadAttention(6, 3, batch_first=True)
    theirs.out_proj.load_state_dict(ours.output.state_dict())
    for name in ("weight", "bias"):
        parts = [getattr(part, name) for part in (ours.query, ours.key, ours.value)]
        getattr(theirs, f"in_proj_{name}").data = torch.cat(parts).detach()
    x, mask = torch.randn(2, 4, 6), torch.tensor([[1, 1, 0, 0], [1, 1, 1, 1]]).bool()
    torch.testing.assert_close(ours(x, mask), theirs(x, x, x, key_padding_mask=~mask)[0])


def test_padding_changes_nothing():
    model = build(**SIZES, vocabulary=9, length=5)
    logits = model(torch.tensor([[3, 4, 0, 0, 0], [4, 3, 0, 0, 0], [0] * 5]))
    torch.testing.assert_close(logits[:1], model(torch.tensor([[3, 4]])))
    assert logits.isfinite().all() and not logits[0].equal(logits[1])


def test_every_hook_fires_with_the_batch_first_and_second_derivatives_are_right():
    torch.manual_seed(0)
    model, sizes = build(**SIZES, image_shape=[1, 2, 4], patch_size=2).double().eval(), {}
    modules = [m for m in model.modules() if not isinstance(m, torch.nn.ModuleList)]
    for module in modules:
        module.register_forward_hook(lambda m, _, output: sizes.update({m: len(output)}))
    images = torch.rand(3, 1, 2, 4, dtype=torch.float64, requires_grad=True)
    with torch.no_grad():
        model(images)
    assert sizes == dict.fromkeys(modules, 3)
    assert torch.autograd.gradgradcheck(model, images, fast_mode=True)


@pytest.mark.parametrize("is_text", [True, False])
def test_a_submission_gets_the_model_that_was_trained_and_only_its_architecture(tmp_path, is_text):
    recipe = (
        read_recipe(find_recipe("transformer_texts"), write_reviews(tmp_path / "a.csv"))
        if is_text
        else read_recipe(write_recipe(tmp_path, family="transformer"))
    )
    task_build = TaskBuild(recipe, tmp_path)
    metrics = task_build.train(7, lambda epoch, loss: None, max_epochs=5)
    task_build._write_data(task_build.split)
    with open_tasks(task_build.folder) as (task,), decoded(task) as folder:
        (inputs, labels), files = load_dataset(folder)[:], task.models["model_7"]
    model = load_model(files)
    assert inputs.is_contiguous()
    loss = torch.nn.functional.cross_entropy(model(inputs), labels)
    assert loss.item() == pytest.approx(metrics.train_loss, rel=1e-4)
    assert not model.initial_state["head.weight"].equal(model.head.weight)
    shape = {"vocabulary", "length"} if is_text else {"image_shape", "patch_size"}
    assert json.loads(files.config.read_text())["arguments"].keys() == {*SIZES, "dropout", *shape}


@pytest.mark.parametrize(
    ("family", "fixed", "message"),
    [
        ("transformer", "heads: 3", "the width 4 is not a multiple of the 3 heads"),
        ("transformer", "patch_size: 3", "patch_size 3 does not divide images of 8x8"),
        ("transformer", "batch_norm: true", "fixed.batch_norm changes nothing"),
        ("vgg", "heads: 2", "fixed.heads changes nothing: it is for the family transformer"),
    ],
)
def test_a_setting_that_does_not_fit_is_named(tmp_path, family, fixed, message):
    path = write_recipe(tmp_path, family=family)
    path.write_text(f"{path.read_text()}fixed: {{{fixed}}}")
    with pytest.raises(InputError, match=message):
        task_build = TaskBuild(read_recipe(path), tmp_path)
        require_effective(task_build.recipe, task_build.split)
