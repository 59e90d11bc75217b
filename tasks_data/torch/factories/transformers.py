"""A text or image classifier from the transformers library's own code."""

from typing import Any

import transformers
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel

from tasks_data.base.errors import InputError, listing
from tasks_data.torch.factories.plain_values import require_plain

# These build no other model by name, nest no config, and fetch no kernel from a hub.
_TEXT_MODELS = """
    Albert Bart Bert BigBird BioGpt Camembert ConvBert Deberta DebertaV2 DistilBert Electra Ernie
    FNet Gemma Gemma2 GPT2 GPTJ GPTNeo GPTNeoX Llama MBart MegatronBert Mistral MobileBert
    ModernBert MPNet MT5 Olmo Olmo2 OPT Phi Phi3 Qwen2 Qwen3 RemBert Roberta RoFormer SmolLM3
    SqueezeBert T5 XLMRoberta XLNet
"""
_IMAGE_MODELS = """
    Beit Bit ConvNext ConvNextV2 Cvt DeiT Dinov2 Dinov2WithRegisters EfficientNet FocalNet Hiera
    IJepa Levit MobileNetV1 MobileNetV2 MobileViT MobileViTV2 PoolFormer Pvt PvtV2 RegNet ResNet
    Segformer SwiftFormer Swin Swinv2 ViT ViTMSN
"""
ARCHITECTURES = (
    *(f"{name}ForSequenceClassification" for name in _TEXT_MODELS.split()),
    *(f"{name}ForImageClassification" for name in _IMAGE_MODELS.split()),
    *(f"{name}ForImageClassificationWithTeacher" for name in ("DeiT", "Levit")),
)


class Classifier(nn.Module):
    """Gives the logits of `model`. Token ids that equal its padding id are masked."""

    def __init__(self, model: PreTrainedModel) -> None:
        super().__init__()
        self.model = model
        self.padding_id: int | None = getattr(model.config, "pad_token_id", None)

    def forward(self, x: Tensor) -> Tensor:
        mask = {}
        if self.model.main_input_name == "input_ids" and self.padding_id is not None:
            mask["attention_mask"] = (x != self.padding_id).long()
        logits: Tensor = self.model(x, **mask, return_dict=True).logits
        return logits


def build(architecture: str, config: dict[str, Any]) -> Classifier:
    """The untrained model, with eager attention, which has second derivatives."""
    kind = model_class(architecture)
    if unknown := sorted(config.keys() - config_keys(kind)):
        raise InputError(f"A task's {architecture} cannot have the settings {listing(unknown)}.")
    require_plain(config)
    return Classifier(kind(kind.config_class(**config, attn_implementation="eager")))


def model_class(architecture: str) -> Any:
    if architecture not in ARCHITECTURES:
        raise InputError(
            f"{architecture!r:.100} is not among the text and image classifiers of transformers "
            "that need no code. Write a factory that builds it."
        )
    return getattr(transformers, architecture)


def config_keys(kind: Any) -> set[str]:
    """The settings that a model class declares itself, and the number of its classes."""
    shared = PreTrainedConfig().to_dict().keys() - {"is_encoder_decoder", "tie_word_embeddings"}
    own = kind.config_class().to_dict().keys() - shared - {"reference_compile"}
    return {"num_labels", *own}
