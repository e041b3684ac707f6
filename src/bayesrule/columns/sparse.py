"""SciPy sparse input, for the models that read it in place."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from bayesrule.columns.column import readable
from bayesrule.columns.table import Table, read_table


def read_sparse_table(X: Any, *, distinct: bool) -> Table:
    """Like ``read_table``, but sparse input becomes a CSR ``matrix``.

    With ``distinct``, a cell that is stored in several parts is added up first.
    """
    if not issparse(X):
        return read_table(X)
    if X.ndim != 2:
        raise ValueError(f"X must be rows by columns, but has shape {X.shape}. Reshape your data")
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    matrix = X.tocsr()
    if distinct and not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    parts = (readable(matrix.data), matrix.indices, matrix.indptr)
    plain = tuple(map(np.ascontiguousarray, parts))
    if plain[0] is not matrix.data or plain[1] is not parts[1] or plain[1].dtype != plain[2].dtype:
        matrix = csr_array(plain, shape=matrix.shape)
    n_rows, n_columns = matrix.shape
    return Table(n_rows, n_columns, None, lambda j: matrix[:, [j]].toarray()[:, 0], matrix)
