"""Makes each layer of a config get the mask that it got in the original model.

A config passes masks on as Keras 2 does between layers. Tensor operations and the versions of
Keras 3 differ from that. Where the original's layer got no mask, the config's is removed before
it. Any other difference is refused.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, NoReturn

from tasks_data.base.errors import InputError
from tasks_data.importing.keras.calls import Call, calls_in
from tasks_data.importing.keras.operations import Entry, function_name, is_operation, operands
from tasks_data.importing.keras.saved import Version
from tasks_data.models.keras_names import ATTENTION_LAYERS, MERGING_LAYERS, RECURRENT_LAYERS
from tasks_data.models.layer_specs.kinds import ARGUMENT_TYPES

Mask = Hashable | None
"""Equal values are equal masks. A plain one is (the call that gives the tensor, its padding)."""

_UNKNOWN = "unknown"
_SEQUENCE_LAYERS = RECURRENT_LAYERS | {"Bidirectional"}
_KEEP_MASK_VALUES = (
    *("all", "any", "broadcastto", "cast", "concatenate", "converttotensor", "expanddims"),
    *("logicaland", "logicalor", "squeeze"),
)
# The first versions of Keras with each behaviour.
_ATTENTION_TAKES_MASKS = (2, 10)
_KERAS_3 = (3, 0)
_MERGES_NEED_ALL_MASKS = (3, 4)  # Before it, Keras 3 passes on no mask from a list of inputs.
_ATTENTION_IS_FUSED = (3, 7)
_ATTENTION_CLEARS_MASKS = (3, 8)
_SOFTMAX_GIVES_ZEROS = (3, 10)
_DENSE_ATTENTION_GIVES_ZEROS = (3, 16)
_SEQUENCES_END_MASKS = (3, 16)


class _Masks(NamedTuple):
    original: Mask = None
    converted: Mask = None


class MaskTracker:
    """Follows the masks through the calls, which it is given one by one in order."""

    def __init__(self, calls: Sequence[Call], version: Version) -> None:
        self._version = version
        self._masks = {calls[0]: _Masks()}
        self._bits = {call: 1 << index for index, call in enumerate(calls)}
        self._ancestors: dict[Call, int] = {}
        self._same_tensor: dict[Call, Call] = {}
        self._clearing: dict[Call, list[Call]] = {}
        for call in calls:
            self._ancestors[call] = 0
            for source in call.inputs:
                self._ancestors[call] |= self._ancestors[source] | self._bits[source]
            self._same_tensor[call] = (
                self._same_tensor[call.inputs[0]] if _returns_input(call) else call
            )
            if call.kind == "MultiHeadAttention" and version >= _ATTENTION_CLEARS_MASKS:
                for source in call.inputs:
                    self._clearing.setdefault(self._same_tensor[source], []).append(call)

    def follow(self, call: Call, inputs: Sequence[Call], entries: list[Entry]) -> list[bool]:
        """For each input, whether its mask must be removed. It may add to an entry's arguments."""
        original = self._original_masks(call, inputs)
        converted = [self._masks[source].converted for source in inputs]
        removed = [False] * len(inputs)
        if entries and _uses_mask(entries[0]):
            if any(mask not in (None, own) for mask, own in zip(original, converted, strict=True)):
                _refuse(call, "gets a mask that a task cannot pass to it")
            removed = [
                a is None and b is not None for a, b in zip(original, converted, strict=True)
            ]
            converted = original
        if entries and any(original):
            entries[0] |= self._masking_arguments(call, entries[0])
        ours = converted[0]
        for entry in entries:
            ours = _next_in_keras_2(call, entry, converted)
            converted = [ours]
        self._masks[call] = _Masks(self._next_in_original(call, entries, original), ours)
        return removed

    def _original_masks(self, call: Call, inputs: Sequence[Call]) -> list[Mask]:
        is_multi_head = call.kind == "MultiHeadAttention"
        if is_operation(call) or (is_multi_head and self._version < _ATTENTION_TAKES_MASKS):
            return [None] * len(inputs)
        if is_multi_head:
            given = [call.options.get(f"{key}_mask") for key in ("query", "value", "key")]
        else:
            given = mask if isinstance(mask := call.options.get("mask"), list) else [mask]
        return [
            _computed_mask(mask) if mask else self._attached_mask(source, call)
            for source, mask in zip(inputs, given + [None] * len(inputs), strict=False)
        ]

    def _attached_mask(self, source: Call, call: Call) -> Mask:
        """Later versions of MultiHeadAttention remove the mask from the very tensors they get."""
        mask = self._masks[source].original
        for other in self._clearing.get(self._same_tensor[source], ()):
            if mask is None or self._ancestors[call] & self._bits[other]:
                return None
            if other is not call and not self._ancestors[other] & self._bits[call]:
                mask = _UNKNOWN
        return mask

    def _masking_arguments(self, call: Call, entry: Entry) -> Entry:
        """The arguments with which Keras 2 treats masked steps as the original did."""
        kind, version = call.kind, self._version
        is_different = (
            kind in ("Maximum", "Minimum", "Multiply") and version >= _MERGES_NEED_ALL_MASKS
        ) or (kind in ("GroupNormalization", "Softmax") and version >= _KERAS_3)
        if is_different:
            _refuse(call, "gets a mask, which it uses otherwise in Keras 3 than in a task")
        if kind == "MultiHeadAttention":
            if version >= _ATTENTION_IS_FUSED and not entry.get("dropout"):
                return {"softmax_robust_masking": True}
            return {"zero_masked_scores": True} if version >= _SOFTMAX_GIVES_ZEROS else {}
        gives_zeros = kind in ATTENTION_LAYERS and version >= _DENSE_ATTENTION_GIVES_ZEROS
        return {"zero_masked_scores": True} if gives_zeros else {}

    def _next_in_original(self, call: Call, entries: list[Entry], masks: list[Mask]) -> Mask:
        kind, version = call.kind, self._version
        if is_operation(call):
            return None if entries else self._masks[call.inputs[0]].original
        if version >= _KERAS_3 and kind in ("Identity", "Normalization", "Rescaling"):
            return masks[0]
        if not entries:
            return masks[0] and _UNKNOWN
        takes_list = kind in MERGING_LAYERS | ATTENTION_LAYERS and kind != "MultiHeadAttention"
        if takes_list and _KERAS_3 <= version < _MERGES_NEED_ALL_MASKS:
            return None
        if kind in _SEQUENCE_LAYERS and version >= _SEQUENCES_END_MASKS:
            return None
        if kind in MERGING_LAYERS and version >= _MERGES_NEED_ALL_MASKS:
            if None in masks or len(masks) == 1:
                return None
            if len(set(masks)) > 1 or not _joins_features(entries[0]):
                return _UNKNOWN
        return _next_in_keras_2(call, call.layer["config"] | {"layer_name": kind}, masks)


def _next_in_keras_2(call: Call, entry: Entry, masks: Sequence[Mask]) -> Mask:
    kind = entry["layer_name"]
    if kind == "Masking" or (kind == "Embedding" and entry.get("mask_zero")):
        return call.inputs[0], entry.get("mask_value", 0)
    if kind in _SEQUENCE_LAYERS:
        inner = entry["layer"]["config"] if kind == "Bidirectional" else entry
        return masks[0] if inner.get("return_sequences") else None
    if kind in ATTENTION_LAYERS:
        return masks[0]
    given = frozenset(mask for mask in masks if mask is not None)
    if not given or not ARGUMENT_TYPES[kind].keeps_mask:
        return None
    if _UNKNOWN in given:
        return _UNKNOWN
    return next(iter(given)) if len(given) == 1 and _joins_features(entry) else (call, given)


def _joins_features(entry: Entry) -> bool:
    return entry["layer_name"] != "Concatenate" or entry.get("axis", -1) in (-1, 2)


def _uses_mask(entry: Entry) -> bool:
    others = ("GlobalAveragePooling1D", "GroupNormalization", "Softmax")
    return entry["layer_name"] in (*ATTENTION_LAYERS, *_SEQUENCE_LAYERS, *others)


def _returns_input(call: Call) -> bool:
    """Whether, outside of training, the call's output is the same object as its input."""
    is_linear = call.kind == "Activation" and call.layer["config"].get("activation") == "linear"
    others = ("ActivityRegularization", "GaussianNoise", "Identity")
    return is_linear or "Dropout" in call.kind or call.kind in others


def _computed_mask(call: Call) -> Mask:
    """The mask that tensor operations compute. Keras 3 long saved every mask in this way."""
    name = function_name(call) if isinstance(call, Call) and is_operation(call) else None
    if name in ("notequal", "ne"):
        tensor, padding = operands(call)
        return (tensor, padding) if isinstance(padding, int | float) else _UNKNOWN
    if name not in _KEEP_MASK_VALUES or call.layer["config"].get("axis") in (0, 1):
        return _UNKNOWN
    parts = (part for part in calls_in(operands(call)) if function_name(part) != "zeroslike")
    masks = set(map(_computed_mask, parts))
    return masks.pop() if len(masks) == 1 else _UNKNOWN


def _refuse(call: Call, reason: str) -> NoReturn:
    raise InputError(f"the layer {call.name} ({call.kind}) {reason}")
