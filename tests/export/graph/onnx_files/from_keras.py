"""Writes the keras*.onnx files here, in an environment with tensorflow, tf2onnx and, for Keras 2, tf_keras.

Run it once plainly, and once with TF_USE_LEGACY_KERAS=1. The weights are random.
"""

from functools import reduce
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf2onnx

keras = tf.keras
layers = keras.layers


def through(x, *steps):
    return reduce(lambda y, step: step(y), steps, x)


def cnn(x):
    x = through(x, layers.Conv1D(8, 5, activation="relu"), layers.BatchNormalization(), layers.MaxPooling1D())
    x = through(
        x, layers.Conv1D(7, 3, 2, "same"), layers.BatchNormalization(), layers.ReLU(), layers.Dropout(0.3)
    )
    return through(
        x, layers.Flatten(), layers.Dense(5), layers.BatchNormalization(), layers.Activation("selu")
    )


def planes(x):
    x = through(
        x, layers.Reshape((32, 6, 1)), layers.Conv2D(4, (4, 1), padding="same"), layers.BatchNormalization()
    )
    x = through(x, layers.ELU(0.5), layers.MaxPooling2D((2, 1)), layers.Conv2D(5, 3, activation="relu"))
    return through(x, layers.BatchNormalization(), layers.GlobalAveragePooling2D())


def residual(x):
    x = through(
        x, layers.Conv1D(8, 4, padding="same", use_bias=False), layers.BatchNormalization(), layers.ReLU()
    )
    y = through(x, layers.SeparableConv1D(8, 3, padding="same"), layers.Activation("swish"))
    y = through(y, layers.Conv1D(8, 3, padding="causal", dilation_rate=2), layers.LeakyReLU())
    gate = through(y, layers.GlobalAveragePooling1D(), layers.Dense(8, "sigmoid"), layers.Reshape((1, 8)))
    x = layers.AveragePooling1D(3, 2, "same")(x + y * gate)
    return layers.Concatenate()([layers.GlobalMaxPooling1D()(x), layers.GlobalAveragePooling1D()(x)])


def attention(x):
    x = layers.Conv1D(8, 4, 4)(x)
    x = layers.LayerNormalization(epsilon=1e-6)(x + layers.MultiHeadAttention(2, 4)(x, x))
    x = layers.LayerNormalization()(x + through(x, layers.Dense(8, "gelu"), layers.Dense(8)))
    return layers.Flatten()(layers.Dot(1)([through(x, layers.Dense(1), layers.Softmax(1)), x]))


def lstm(x):
    return through(
        x, layers.Conv1D(8, 4, 4), layers.Bidirectional(layers.LSTM(4, return_sequences=True)), layers.LSTM(4)
    )


def gru(x):
    x = through(x, layers.Conv1D(8, 8, 8), layers.Bidirectional(layers.GRU(4, return_sequences=True)))
    return through(x, layers.TimeDistributed(layers.Dense(4)), layers.GlobalAveragePooling1D())


keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
for body in (cnn, planes, residual, attention, lstm, gru):
    windows = keras.Input((32, 6))
    model = keras.Model(windows, layers.Dense(3, "softmax")(body(windows)))
    for weight in model.weights:
        if len(weight.shape) == 1:
            weight.assign(weight + rng.uniform(-0.4, 0.4, weight.shape))
    version = 3 if hasattr(keras, "ops") else 2
    path = str(Path(__file__).with_name(f"keras{version}_{body.__name__}.onnx"))
    if version == 3:
        model(np.zeros((1, 32, 6)))
        model.export(path, format="onnx")
    else:
        tf2onnx.convert.from_keras(model, opset=13, output_path=path)
