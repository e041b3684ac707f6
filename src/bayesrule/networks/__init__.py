"""Discrete Bayesian networks: graphs, learning, inference and files."""
