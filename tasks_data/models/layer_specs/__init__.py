"""What each layer of a config.json means to Keras 2, worked out without any framework.

It covers the arguments that PyTorch can match exactly. Any other is an obstacle.
"""
