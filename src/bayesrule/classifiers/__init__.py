"""Estimators of p(x | class), on one shared decision layer."""
