"""Estimators of p(x)."""
