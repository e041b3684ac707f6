"""Fitting and prediction on Dask arrays and data frames, with any of Dask's schedulers."""

from bayesrule.dask.fitting import fit
from bayesrule.dask.scoring import LazyDecisions, decide, predict, predict_proba

__all__ = ["LazyDecisions", "decide", "fit", "predict", "predict_proba"]
