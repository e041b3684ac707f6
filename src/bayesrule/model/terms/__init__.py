"""The kinds of term, each in the module of its name."""
