"""An image classifier from timm's own registry."""

from typing import Any

import timm
from torch import nn

from tasks_data.base.errors import InputError, listing
from tasks_data.torch.factories.plain_values import require_plain

OPTIONS = frozenset(
    """
    act_layer aa_layer attn_layer avg_down base_width cardinality channel_multiplier channels
    class_token conv_bias conv_mlp depth depth_multiplier depths dims dynamic_img_pad
    dynamic_img_size embed_dim embed_dims fc_norm final_norm global_pool head_dim head_hidden_size
    head_init_scale head_norm_first img_size in_chans init_values kernel_sizes layers ls_init_value
    mlp_ratio mlp_ratios no_embed_class norm_eps norm_layer num_blocks num_classes num_features
    num_heads output_stride pad_type patch_size pos_embed pre_norm proj_bias qk_norm qkv_bias
    reg_tokens replace_stem_pool stem_size stem_type stem_width strict_img_size use_grn window_size
    """.split()  # noqa: SIM905
)
"""The arguments of `timm.create_model` that are passed on. Others can name files or URLs."""


def build(architecture: str, **options: Any) -> nn.Module:
    """The untrained model, with attention and activations that have second derivatives."""
    if architecture not in timm.list_models():
        raise InputError(f"timm {timm.__version__} has no architecture {architecture!r:.100}.")
    if unknown := sorted(options.keys() - OPTIONS):
        raise InputError(f"A task's timm model cannot have the arguments {listing(unknown)}.")
    require_plain(options)
    # `scriptable` selects plain activations in place of those with a backward pass of their own.
    model: nn.Module = timm.create_model(architecture, pretrained=False, scriptable=True, **options)
    for module in model.modules():
        if hasattr(module, "fused_attn"):
            vars(module)["fused_attn"] = False
    return model
