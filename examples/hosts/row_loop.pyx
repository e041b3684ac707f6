# cython: language_level=3, boundscheck=False
"""A loop that scores one row at a time without the GIL. Build it with `cythonize -i`."""

import os

import numpy as np

from bayesrule.capi cimport *


def posteriors(path, const double[:, ::1] X):
    cdef bayesrule_model* model
    if bayesrule_load(os.fsencode(path), &model) != BAYESRULE_OK:
        raise ValueError(bayesrule_last_error().decode(errors="replace"))

    cdef double[:, ::1] out
    cdef bayesrule_rows row = bayesrule_rows(NULL, BAYESRULE_DOUBLE, 1, X.shape[1], X.shape[1], 1)
    cdef Py_ssize_t i
    try:
        out = np.empty((X.shape[0], bayesrule_n_classes(model)))
        with nogil:
            for i in range(X.shape[0]):
                row.data = &X[i, 0]
                if bayesrule_predict_proba(model, &row, &out[i, 0], out.shape[1], 1):
                    raise ValueError(bayesrule_last_error().decode(errors="replace"))
        return np.asarray(out)
    finally:
        bayesrule_free(model)
