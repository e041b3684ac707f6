"""Cost-sensitive scoring of a table with text, numbers and gaps, with review as a third action.

Lending to a bad customer costs 5, turning a good one away costs 1, and a manual review costs 0.5.
The applicants are simulated. To use a table of your own, such as the Statlog German credit data,
give a CSV file whose last column holds "good" or "bad":

    python credit_scoring.py credit.csv
"""

import sys

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import bayesrule as br


def applicants(n=5000):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "account": rng.choice(["overdrawn", "low", "healthy"], n),
            "purpose": rng.choice(["car", "home", "business"], n),
            "owns_home": rng.random(n) < 0.6,
            "months": rng.integers(6, 61, n),
            "income": rng.lognormal(10.3, 0.5, n).round(-2),
        }
    )
    log_odds = (
        table.account.map({"overdrawn": 1.2, "low": 0.0, "healthy": -1.6})
        + (table.months - 30) / np.where(table.purpose == "business", 8, 40)
        - 1.5 * np.log(table.income / 30_000)
        - 0.8 * table.owns_home
    )
    table["outcome"] = np.where(rng.logistic(size=n) < log_odds - 0.8, "bad", "good")
    for column in "account", "income":
        table.loc[rng.random(n) < 0.1, column] = None
    return table


table = pd.read_csv(sys.argv[1]) if len(sys.argv) > 1 else applicants()
X, y = table.iloc[:, :-1], table.iloc[:, -1]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=0, stratify=y)

# loss[truth][action]
two_actions = {"good": {"bad": 1}, "bad": {"good": 5}}
with_review = {truth: {**costs, "review": 0.5} for truth, costs in two_actions.items()}

print(f"{'cost per applicant':<20}{'least error':>14}{'least risk':>14}{'with review':>14}")
for model in br.NaiveBayes(), br.AODE():
    model.fit(X_train, y_train)
    wrong = model.predict(X_test) != y_test
    costs = [np.mean(wrong * np.where(y_test == "bad", 5, 1))]
    for loss in two_actions, with_review:
        costs.append(br.evaluate(model.with_rule(br.DecisionRule(loss)), X_test, y_test).cost)
    print(f"{type(model).__name__:<20}" + "".join(f"{cost:>14.3f}" for cost in costs))

scorer = br.NaiveBayes(rule=br.DecisionRule(with_review)).fit(X_train, y_train)
actions = scorer.decide(X_test).labels
print(f"\n{pd.crosstab(y_test, actions, colnames=['action'])}")

case = X_test[actions == "review"][:1]
for_bad, for_good = scorer.explain(case)[0].T
reasons = pd.DataFrame({"value": case.iloc[0], "log odds of bad": (for_bad - for_good).round(2)})
print(f"\nWhat the reviewer sees of one case:\n{reasons}")
