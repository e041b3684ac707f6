import bayesrule as br
from families import Family

FOLDS = "the folds are drawn by position, so they and the temperature follow the rows"
FEW = [br.GaussianClassifier("diagonal"), br.GaussianClassifier("tied")]

EXEMPT = {
    "row_order": FOLDS,
    "weights_are_copies": FOLDS,
    "far_query": "the posterior is tempered, and the joint is not",
}

FAMILIES = [Family("auto", br.AutoBayes(FEW, cv=2), EXEMPT)]
