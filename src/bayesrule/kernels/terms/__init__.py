"""NumPy twins of the C++ terms. The module of each kind defines ``build(fields, codings)``."""
