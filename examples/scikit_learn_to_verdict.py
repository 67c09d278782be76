"""From a stratified holdout and 10-fold cross-validation, scored by kappa, to a verdict."""

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score, make_scorer
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import evalstats as es

features, truth = load_breast_cancer(return_X_y=True)
models = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "tree": DecisionTreeClassifier(random_state=0),
}

# One holdout asks whether these two trained models differ on new rows.
train, test, train_truth, test_truth = train_test_split(
    features, truth, test_size=0.25, stratify=truth, random_state=0
)
predictions = {name: model.fit(train, train_truth).predict(test) for name, model in models.items()}
print("Holdout:", es.compare(test_truth, predictions, metrics=["kappa"]).summary(), end="\n\n")

# Cross-validation asks whether the two ways of training differ. Both must get the same folds.
folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=3, random_state=0)
scoring = {"kappa": make_scorer(cohen_kappa_score)}
runs = {
    name: cross_validate(model, features, truth, cv=folds, scoring=scoring)
    for name, model in models.items()
}
print("Cross-validation:", es.compare_runs(runs, design="kfold", n_splits=10).summary())
