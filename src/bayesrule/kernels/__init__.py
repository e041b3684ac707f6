"""Loops over rows: the NumPy twin of each C++ kernel, and the choice between the two."""
