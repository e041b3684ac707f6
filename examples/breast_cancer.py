"""Minimum error against minimum risk, on the Wisconsin breast cancer data of scikit-learn.

Missing a malignant tumour costs 20 times as much as a false alarm, and referring a case to a
specialist costs 0.3.
"""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import bayesrule as br

cancer = load_breast_cancer()
X, y = cancer.data, cancer.target_names[cancer.target]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, random_state=0, stratify=y)

loss = {"malignant": {"benign": 20}, "benign": {"malignant": 1}}
model = br.GaussianClassifier(covariance="tied").fit(X_train, y_train)

wrong = model.predict(X_test) != y_test
cost = np.mean(wrong * np.where(y_test == "malignant", 20, 1))
print(f"minimum error:            cost {cost:.3f} per case")

for name, reject_cost in [("minimum risk:", None), ("minimum risk, referrals:", 0.3)]:
    rule = br.DecisionRule(loss, reject_cost, reject_label="refer")
    report = br.evaluate(model.with_rule(rule), X_test, y_test)
    print(f"{name:<26}cost {report.cost:.3f} per case")

print(f"\n{report}")
