"""The stated limit on a model's memory."""

import os

DEFAULT_LIMIT_GB = 2.0


def memory_limit() -> float:
    """In bytes. ``BAYESRULE_MAX_MODEL_GB`` changes it."""
    return float(os.environ.get("BAYESRULE_MAX_MODEL_GB", DEFAULT_LIMIT_GB)) * 1e9


def require_memory(n_bytes: float, what: str, advice: str) -> None:
    """Refuse a model before it is allocated."""
    if n_bytes > memory_limit():
        raise ValueError(
            f"{what} would need {n_bytes / 1e9:.3g} GB of memory, and the limit is "
            f"{memory_limit() / 1e9:.3g} GB. {advice}, or raise BAYESRULE_MAX_MODEL_GB"
        )
