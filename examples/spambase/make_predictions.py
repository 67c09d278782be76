"""Train naive Bayes and k-NN on Spambase, and save their predictions on held-out messages.

Rscript -e 'data(spam, package = "kernlab"); write.csv(spam, "spam.csv", row.names = FALSE)'
python examples/spambase/make_predictions.py spam.csv
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import BernoulliNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

messages = pd.read_csv(sys.argv[1])
# A message on both sides of the split would flatter k-NN.
messages = messages.drop_duplicates(subset=messages.columns.drop("type"))
features, truth = messages.drop(columns="type"), messages["type"].replace("nonspam", "ham")
train, test, train_truth, test_truth = train_test_split(
    features, truth, test_size=0.3, stratify=truth, random_state=0
)

models = {"nb": BernoulliNB(), "knn": make_pipeline(StandardScaler(), KNeighborsClassifier())}
predictions = pd.DataFrame({"message": test.index + 1, "truth": test_truth})
for name, model in models.items():
    model.fit(train, train_truth)
    predictions[f"{name}_label"] = model.predict(test)
    predictions[f"{name}_score"] = model.predict_proba(test)[:, list(model.classes_).index("spam")]
predictions.sort_values("message").to_csv(Path(__file__).with_name("predictions.csv"), index=False)
print(f"{len(messages):,} distinct messages, {len(test):,} held out")
