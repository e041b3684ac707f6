"""Classification by Bayes decision theory.

The names listed in ``__init__.pyi`` load on first use, as importing scikit-learn takes seconds.
"""

import lazy_loader

from bayesrule.kernels import backend as _backend  # noqa: F401  Warns if the C++ core is missing.

__version__ = "0.1.0"
__getattr__, _, _names = lazy_loader.attach_stub(__name__, __file__)
# The two subpackages need extras, so neither a star import nor a listing may load them.
__all__ = [name for name in _names if name not in ("dask", "plot")]


def __dir__() -> list[str]:
    return __all__
