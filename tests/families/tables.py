import numpy as np

import bayesrule as br
from families import Family

BINNED = {
    "huge_cell": "the last bin takes any finite cell",
    "tiny_class": "a bin may hold a tiny class among many other rows",
}
LEARNED_CUTS = {**BINNED, "batches": "partial_fit needs given cuts"}
WORDS = {
    "offset": "an offset changes a count",
    "float32_offset": "an offset changes a count",
    "units": "a scale changes a count",
    "constant_column": "a word that every row has is still a word",
    "tiny_class": "smoothing outweighs a few rows",
    "huge_cell": "a cell is not squared",
}


def counts(X):
    """Larger cells make the even words likelier, and the odd words rarer."""
    return np.floor(np.exp(np.clip(X * np.resize([1, -1], X.shape[1]), -5, 5)))


FAMILIES = [
    Family("naive", br.NaiveBayes()),
    Family("naive-binned", br.NaiveBayes(numeric="binned"), LEARNED_CUTS),
    Family("naive-kernel", br.NaiveBayes(numeric="kernel")),
    Family("aode", br.AODE(), LEARNED_CUTS),
    Family("multinomial", br.MultinomialNB(), WORDS, prepare=counts),
    Family("bernoulli", br.BernoulliNB(), WORDS, prepare=counts),
    Family(
        "discretizer", br.MDLDiscretizer(), {"save": "a transformer is no model: it is pickled"}
    ),
]
