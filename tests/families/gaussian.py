import bayesrule as br
from families import Family

SPHERICAL = {"units": "one variance serves all the columns"}

FAMILIES = [
    Family("gaussian", br.Gaussian()),
    Family("qda", br.GaussianClassifier()),
    Family("lda", br.GaussianClassifier("tied")),
    Family("diagonal", br.GaussianClassifier("diagonal")),
    Family("student", br.GaussianClassifier(estimate="bayes"), failing_checks=None),
    Family("spherical", br.GaussianClassifier("spherical"), SPHERICAL, failing_checks=None),
]
