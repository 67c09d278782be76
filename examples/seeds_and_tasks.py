"""From five seeds of two methods, on three tasks, to a verdict."""

from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.tree import ExtraTreeClassifier

import evalstats as es

methods = {
    "forest": lambda seed: RandomForestClassifier(20, random_state=seed),
    "tree": lambda seed: ExtraTreeClassifier(random_state=seed),
}
tasks = {}
for task, load in {"cancer": load_breast_cancer, "digits": load_digits, "wine": load_wine}.items():
    train, test, train_truth, truth = train_test_split(*load(return_X_y=True), random_state=0)
    predictions = {
        name: es.Runs([make(seed).fit(train, train_truth).predict(test) for seed in range(5)])
        for name, make in methods.items()
    }
    tasks[task] = es.compare(truth, predictions, metrics="accuracy")

print(es.combine(tasks))
