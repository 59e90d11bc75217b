"""Models as researchers write them, each built by a function of the `keras` module."""

import numpy as np
import tensorflow as tf

RNG = np.random.default_rng(0)
IMAGES = RNG.normal(size=(6, 4, 4, 2)).astype(np.float32)
IDS = np.int32(
    [[1, 2, 3, 4, 5], [3, 1, 0, 0, 0], [0, 0, 2, 4, 1], [2, 0, 5, 0, 1], [4, 0, 0, 0, 0]]
)
SERIES = np.where(IDS[..., None] == 0, -1, RNG.normal(size=(5, 5, 3))).astype(np.float32)
MODELS = {}


def is_keras_3(keras):
    return hasattr(keras, "ops")


def takes(inputs):
    def register(build):
        MODELS[build.__name__] = build, inputs
        return build

    return register


def chained(x, *layers):
    for layer in layers:
        x = layer(x)
    return x


def built(name, keras):
    """The model, with weights that are far from their initial values, and its inputs."""
    build, inputs = MODELS[name]
    start = keras.Input(inputs.shape[1:], dtype=inputs.dtype.name)
    model = keras.Model(start, build(keras, keras.layers, start))
    rng = np.random.default_rng(1)
    for weight in model.weights:
        if weight.name.removesuffix(":0").split("/")[-1] not in ("mean", "variance", "count"):
            least = 0.3 if "variance" in weight.name else -1
            weight.assign(np.float32(rng.uniform(least, 1, tuple(weight.shape))))
    return model, inputs


def embedded(k, ids):
    return k.Embedding(6, 4, mask_zero=True)(ids)


@takes(IDS)
def transformer(keras, k, ids):
    x = embedded(k, ids)
    x = k.LayerNormalization()(k.Add()([x, k.MultiHeadAttention(2, 3)(x, x)]))
    x = k.Add()([x, k.MultiHeadAttention(2, 2, value_dim=3)(query=x, value=x, key=x)])
    return chained(x, k.GlobalAveragePooling1D(), k.Dense(3))


@takes(IDS)
def transformer_with_operators(keras, k, ids):
    x = embedded(k, ids)
    attended = k.MultiHeadAttention(2, 3, dropout=0.1)(x, x, use_causal_mask=True)
    x = x + attended + np.float32(np.arange(20).reshape(5, 4) / 20)
    x = x + k.MultiHeadAttention(1, 2, use_bias=False)(x, x)
    return k.Dense(3)(k.GlobalAveragePooling1D()(x) + x[:, 0])


@takes(IDS)
def masked_attention(keras, k, ids):
    x = k.Dropout(0.1)(embedded(k, ids))
    x = k.MultiHeadAttention(2, 3, output_shape=(3,))(x, x)
    return k.Dense(3)(k.Concatenate()([k.GlobalAveragePooling1D()(x), k.Flatten()(x)]))


@takes(IDS)
def dense_attention(keras, k, ids):
    x = embedded(k, ids)
    query = k.Conv1D(4, 2, padding="same")(x)
    parts = [
        k.Attention(use_scale=True)([query, x], use_causal_mask=True),
        k.Attention(use_scale=True, score_mode="concat")([x, x, query]),
        k.AdditiveAttention()([x, k.Dense(4)(x)]),
    ]
    return k.Dense(3)(k.Concatenate()([k.GlobalAveragePooling1D()(part) for part in parts]))


@takes(IDS)
def stacked_recurrent(keras, k, ids):
    return chained(
        embedded(k, ids),
        k.Bidirectional(k.LSTM(3, return_sequences=True, dropout=0.1)),
        k.GRU(3, return_sequences=True),
        k.Bidirectional(k.GRU(2, reset_after=False), merge_mode="ave"),
        k.Dense(3),
    )


@takes(IDS)
def nested_recurrent(keras, k, ids):
    inner = keras.Sequential([k.Dense(3), k.LSTM(3, return_sequences=True, go_backwards=True)])
    return chained(embedded(k, ids), inner, k.GlobalAveragePooling1D(), k.Dense(3))


@takes(SERIES)
def padded_series(keras, k, x):
    x = k.SimpleRNN(3, "relu", return_sequences=True)(k.Masking(-1.0)(x))
    output, _state = k.GRU(3, return_state=True)(x)
    return output


@takes(IMAGES)
def operators(keras, k, x):
    ops = keras.ops if is_keras_3(keras) else tf
    mean = ops.mean if is_keras_3(keras) else tf.reduce_mean
    join = ops.concatenate if is_keras_3(keras) else tf.concat
    y = k.Conv2D(2, 1)(x / 127.5 - 1)
    x = (1 - x) * y + 2 / (y**2 + 1) - (-x) / (ops.abs(y) + np.float32([1, 2]))
    x = ops.maximum(keras.activations.gelu(x, approximate=True), ops.tanh(y))
    x = join([x[:, 1:, ::2], keras.activations.relu(y)[:, :3, 1:3, :]], axis=-1)
    x = ops.transpose(ops.reshape(x, [-1, 6, 4]), [0, 2, 1])
    x = x @ ops.transpose(x, [0, 2, 1])
    x = ops.squeeze(ops.expand_dims(mean(x, axis=1), -1), 2)
    return k.Dense(3)(x @ np.float32(np.eye(4) / 9))


@takes(IMAGES)
def preprocessing(keras, k, x):
    adapted, whole = k.Normalization(), k.Normalization(axis=None)
    adapted.adapt(IMAGES * 3 + 1)
    whole.adapt(IMAGES + 2)
    augment = keras.Sequential([k.RandomFlip(), k.RandomRotation(0.2), k.RandomZoom(0.2)])
    fixed = k.Normalization(axis=1, mean=[1, 2, 3, 4], variance=[4, 3, 2, 1])
    return chained(
        x, augment, k.RandomContrast(0.3), adapted, whole, fixed, k.Flatten(), k.Dense(3)
    )


@takes(IMAGES)
def nested_and_partly_frozen(keras, k, x):
    def block():
        return keras.Sequential([k.Conv2D(2, 1), k.BatchNormalization(), k.Conv2D(2, 1)])

    frozen, thawed, relu, start = block(), block(), k.ReLU(), keras.Input([4, 4, 2])
    y = chained(start, k.BatchNormalization(trainable=False), relu, frozen, k.BatchNormalization())
    backbone = keras.Model(start, relu(y) + k.MultiHeadAttention(1, 2)(y, y))
    x = thawed(backbone(x, training=False))
    frozen.trainable = thawed.trainable = False
    thawed.layers[-1].trainable = True
    return chained(x, k.GlobalAveragePooling2D(), k.Dense(3))
