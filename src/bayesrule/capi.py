"""Where a Cython module that cimports ``capi.pxd`` finds the C functions when it is imported."""

from importlib import import_module

__pyx_capi__ = import_module("bayesrule._core").c_functions
