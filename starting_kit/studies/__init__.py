"""Generalization along training, after Zhang, Wu, Xiong and Dai (2021): what `pgdl study` runs."""
