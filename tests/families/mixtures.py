from sklearn.mixture import GaussianMixture

import bayesrule as br
from families import Family

FOREIGN = {
    "float32_offset": "this density computes in float32",
    "units": "this density adds a fixed amount to each variance",
    "constant_column": "this density scores every column",
    "tiny_class": "this density has no prior",
    "masked_cells": "this density takes no gaps",
    "batching_and_threads_change_no_bit": "this density rounds as BLAS does, by batch",
    "save": "this density scores in Python",
    "save_and_load": "this density scores in Python",
}

FAMILIES = [
    Family("mixture-density", br.GaussianMixture()),
    Family("mixture-density-2", br.GaussianMixture(2)),
    Family("maximum-entropy", br.MaxEntropy()),
    Family("mixture", br.MixtureClassifier()),
    Family("mixture-2", br.MixtureClassifier(2, max_iter=5, tol=0), failing_checks=None),
    Family(
        "mixture-diagonal",
        br.MixtureClassifier(3, "diagonal", max_iter=5, tol=0),
        failing_checks=None,
    ),
    Family("bayes-gaussian", br.BayesClassifier(br.Gaussian())),
    Family("bayes-foreign", br.BayesClassifier(GaussianMixture()), FOREIGN, takes_gaps=False),
]
