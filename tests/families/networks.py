import bayesrule as br
from families import Family
from families.tables import BINNED, LEARNED_CUTS

FAMILIES = [
    Family(
        "network", br.BayesianNetwork(), {"units": "it gives probabilities of bins, not densities"}
    ),
    Family("spode", br.SPODE(), LEARNED_CUTS),
    Family("tan", br.TAN(), LEARNED_CUTS),
    Family("kdb", br.KDB(), BINNED),
    Family("network-classifier", br.BayesianNetworkClassifier(n_restarts=1), BINNED),
]
