"""Folders of timm and transformers import with no code, and their configs can do no harm."""

import json
import socket
import sys

import pytest
import torch

from tasks_data.base.errors import InputError
from tasks_data.importing import import_task
from tasks_data.storage.layout import open_tasks
from tasks_data.torch.factories import built_in_factory
from tasks_data.torch.model import load_model

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning")]

IDS = torch.tensor([[2, 5, 6, 0, 0], [2, 7, 8, 9, 3], [2, 4, 0, 0, 0]])
LABELS = torch.tensor([0, 1, 2])
IMAGES = torch.randn(3, 1, 8, 8, generator=torch.Generator().manual_seed(0))
SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
VIT = {"img_size": 8, "patch_size": 4, "embed_dim": 6, "depth": 1, "in_chans": 1}


def bert():
    import transformers

    config = transformers.BertConfig(
        vocab_size=10,
        id2label=dict(enumerate(["secret_a", "secret_b", "secret_c"])),
        hidden_dropout_prob=0.37,
        initializer_range=0.537,
        finetuning_task="secret_task",
        **SIZES,
    )
    return transformers.BertForSequenceClassification(config).eval()


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def imported(tmp_path, model, train, name="zoo", **columns):
    folder = import_task([{"model": model, **columns}], tmp_path, name=name, train=train)
    with open_tasks(folder) as (task,):
        (files,) = task.models.values()
        return load_model(files), files.config.read_text()


def assert_works_for_entries(model, inputs, expected):
    """The logits are unchanged, every linear layer's hook fires, and the Hessian is not zero."""
    linear, fired = {m for m in model.modules() if isinstance(m, torch.nn.Linear)}, set()
    for module in linear:
        module.register_forward_hook(lambda module, *_: fired.add(module))
    logits, parameters = model(inputs), list(model.parameters())
    torch.testing.assert_close(logits, expected)
    assert fired == linear
    loss = torch.nn.functional.cross_entropy(logits, LABELS)
    gradients = torch.autograd.grad(loss, parameters, create_graph=True)
    product = torch.autograd.grad(sum(g.square().sum() for g in gradients), parameters)
    assert product[0].abs().sum() > 0


def test_a_text_classifier_keeps_its_logits_and_loses_its_names(tmp_path):
    original, initial, mask = bert(), bert(), (IDS != 0).long()
    original.save_pretrained(tmp_path / "run", max_shard_size="2KB")
    initial.save_pretrained(tmp_path / "start")
    assert (tmp_path / "run/model.safetensors.index.json").exists()
    edit_config(tmp_path / "run", _name_or_path="/home/secret", learning_rate=0.37)
    items = [
        {"input_ids": ids, "attention_mask": ids != 0, "token_type_ids": 0 * ids, "labels": label}
        for ids, label in zip(IDS, LABELS, strict=True)
    ]
    model, config = imported(tmp_path, tmp_path / "run", items, initial_model=tmp_path / "start")
    assert_works_for_entries(model, IDS, original(IDS, attention_mask=mask).logits)
    assert torch.equal(model.initial_state["model.classifier.weight"], initial.classifier.weight)
    assert "secret" not in config
    assert "37" not in config


def test_a_mask_must_be_the_one_that_the_padding_id_gives(tmp_path):
    train = {"input_ids": IDS, "attention_mask": torch.ones_like(IDS), "labels": LABELS}
    with pytest.raises(InputError, match="pad_token_id is 0, and the attention_mask hides nothing"):
        imported(tmp_path, bert(), train)


def test_an_image_classifier_imports_from_a_folder_and_from_memory(tmp_path):
    import transformers

    shape = {"image_size": 8, "patch_size": 4, "num_channels": 1, "num_labels": 3}
    original = transformers.ViTForImageClassification(transformers.ViTConfig(**shape, **SIZES))
    original.eval().save_pretrained(tmp_path / "run")
    for name, source in (("folder", tmp_path / "run"), ("memory", original)):
        model, _ = imported(tmp_path, source, (IMAGES, LABELS), name)
        assert_works_for_entries(model, IMAGES, original(IMAGES).logits)


def test_a_timm_model_keeps_its_logits_and_loses_its_names(tmp_path):
    import timm

    original = timm.create_model("vit_tiny_patch16_224", num_classes=3, global_pool="avg", **VIT)
    (tmp_path / "run").mkdir()
    torch.save(original.eval().state_dict(), tmp_path / "run/pytorch_model.bin")
    config = {
        "architecture": "vit_tiny_patch16_224",
        "num_classes": 3,
        "global_pool": "avg",
        "label_names": ["secret"] * 3,
        "model_args": VIT | {"drop_path_rate": 0.37},
        "pretrained_cfg": {"tag": "secret", "file": "/home/secret", "input_size": [1, 8, 8]},
    }
    (tmp_path / "run/config.json").write_text(json.dumps(config))
    for name, source in (("folder", tmp_path / "run"), ("memory", original)):
        model, stored = imported(tmp_path, source, (IMAGES, LABELS), name)
        assert_works_for_entries(model, IMAGES, original(IMAGES))
        assert "secret" not in stored
        assert "37" not in stored


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"auto_map": {"AutoModel": "own.Model"}}, "built by code of its own"),
        ({"quantization_config": {"quant_method": "bitsandbytes"}}, "is quantized"),
        ({"architectures": ["BertForMaskedLM"]}, "not among the text and image classifiers"),
        ({"num_hidden_layers": 2}, "does not fit BertForSequenceClassification: it lacks"),
        ({"hidden_act": "own/activation"}, "only numbers and single words"),
    ],
)
def test_a_folder_that_the_library_alone_cannot_build_is_refused(tmp_path, changes, message):
    bert().save_pretrained(tmp_path / "run")
    edit_config(tmp_path / "run", **changes)
    with pytest.raises(InputError, match=message):
        imported(tmp_path, tmp_path / "run", (IDS, LABELS))


@pytest.fixture
def side_effects(tmp_path, monkeypatch):
    """Stops and records each use of a network, a program, or a file in the test's folder."""
    events, watched = [], [str(tmp_path)]

    def audit(event, arguments):
        is_outside = event.startswith(("socket.conn", "socket.getaddr", "subprocess.", "os.system"))
        if watched and (is_outside or (event == "open" and watched[0] in str(arguments[0]))):
            events.append(event)
            raise PermissionError(event)

    for name in ("timm", "transformers"):
        built_in_factory(name)
    sys.addaudithook(audit)
    with socket.create_server(("127.0.0.1", 0)) as server:
        hub = f"http://127.0.0.1:{server.getsockname()[1]}"
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", hub)
        template = hub + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        yield events
    watched.clear()


def test_hostile_arguments_are_refused_before_they_have_any_effect(tmp_path, side_effects):
    file = str(tmp_path / "weights.pt")
    names = ["hf-hub:own/model", "hf_hub:own/model", f"local-dir:{tmp_path}", "resnet18.a"]
    options = [
        {"pretrained": True},
        {"checkpoint_path": file},
        {"pretrained_cfg": {"file": file}},
        {"pretrained_cfg_overlay": {"file": file}},
        {"cache_dir": file},
        {"act_layer": "os.system"},
    ]
    for arguments in [{"architecture": name} for name in names] + options:
        with pytest.raises(InputError):
            built_in_factory("timm")(**{"architecture": "test_resnet"} | arguments)
    settings = [
        {"auto_map": {"AutoConfig": "own--code.Config"}},
        {"trust_remote_code": True},
        {"attn_implementation": "own/flash-attn"},
        {"_attn_implementation": "flash_attention_2"},
        {"_attn_implementation_internal": "flash_attention_2"},
        {"experts_implementation": "grouped_mm"},
        {"quantization_config": {"quant_method": "mxfp4"}},
        {"_name_or_path": file},
        {"dtype": "load"},
        {"hidden_act": {"nested": [file]}},
    ]
    classes = ["TimmWrapperForImageClassification", "AutoModel", "pipeline"]
    for arguments in [{"architecture": c} for c in classes] + [{"config": s} for s in settings]:
        with pytest.raises(InputError):
            default = {"architecture": "BertForSequenceClassification", "config": {}}
            built_in_factory("transformers")(**default | arguments)
    assert not side_effects
