"""Gaussian mixtures, and their fit by EM."""
