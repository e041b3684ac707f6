"""The density of maximum entropy, and its solver."""
