"""Keras 2's attention layers, with the argument `zero_masked_scores`.

Where all keys are masked, Keras 2 attends to all alike. With this argument the layer attends to
none, as later versions of Keras 3 do.
"""

from typing import Any

import tensorflow as tf
import tf_keras as keras


class _Zeroing(keras.layers.Layer):
    def __init__(self, *args: Any, zero_masked_scores: bool = False, **options: Any) -> None:
        super().__init__(*args, **options)
        self.zero_masked_scores = zero_masked_scores

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"zero_masked_scores": self.zero_masked_scores}


class MultiHeadAttention(_Zeroing, keras.layers.MultiHeadAttention):
    def _masked_softmax(self, attention_scores: Any, attention_mask: Any = None) -> Any:
        scores = super()._masked_softmax(attention_scores, attention_mask)
        if attention_mask is None or not self.zero_masked_scores:
            return scores
        return scores * tf.cast(attention_mask[:, None], scores.dtype)


class _DenseZeroing(_Zeroing):
    def _apply_scores(
        self, scores: Any, value: Any, scores_mask: Any = None, training: Any = None
    ) -> Any:
        result, weights = super()._apply_scores(scores, value, scores_mask, training)
        if scores_mask is None or not self.zero_masked_scores:
            return result, weights
        attends = tf.cast(tf.reduce_any(scores_mask, -1, keepdims=True), result.dtype)
        return result * attends, weights * attends


class Attention(_DenseZeroing, keras.layers.Attention):
    pass


class AdditiveAttention(_DenseZeroing, keras.layers.AdditiveAttention):
    pass
