import bayesrule as br
from families import Family

UNITS = {"units": "distances are in the columns' own units"}
UNSCALED = UNITS | {"tiny_class": "one row is outvoted by the other four"}

FAMILIES = [
    Family("parzen-density", br.Parzen()),
    Family("knn-density", br.KNNDensity(3), UNITS),
    Family("parzen", br.ParzenClassifier()),
    Family("knn", br.KNNClassifier(), UNSCALED),
    Family("knn-cv", br.KNNClassifier("cv", "distance", scale=True, alpha=0.5)),
]
