"""Large inputs: many rows, classes, clusters and models, and large files."""

from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import evalstats as es
from benchmarks.speed.measuring import alone, duration, labels, scores, seconds
from evalstats.cli.main import main


def many_rows(n):
    truth, models = scores(n)
    predicted = {name: (each > 1).astype(np.int64) for name, each in models.items()}
    ours = seconds(lambda: es.compare(truth, predicted, models), 3)
    return ours, seconds(lambda: np.argsort(models["m0"]), 3)


def many_classes():
    rng = np.random.default_rng(0)
    truth = rng.integers(1_000, size=50_000)
    a, b = (
        np.where(rng.random(50_000) < p, truth, rng.integers(1_000, size=50_000))
        for p in (0.8, 0.76)
    )
    ours = seconds(lambda: es.compare(truth, {"a": a, "b": b}), 1)
    counts = np.unique([truth, a, b], axis=1, return_counts=True)[1].astype(float)
    return ours, 9_999 / 200 * seconds(lambda: rng.standard_gamma(counts, (200, len(counts))))


def many_clusters():
    truth, models = scores(200_000)
    groups = np.arange(200_000) // 10
    return seconds(lambda: es.compare(truth, y_score=models, threshold=1, groups=groups), 3)


def many_models(options):
    truth, models = scores(10_000, 50)
    return seconds(lambda: es.compare(truth, y_score=models, threshold=1, **options), 1)


def label_types():
    truth, models = labels(1_000_000)
    names = np.array(["ham", "spam"])
    kinds = {"NumPy strings": names.take, "pandas strings": lambda codes: pd.Series(names[codes])}
    times = {"integers": seconds(lambda: es.compare(truth, models))}
    for kind, convert in kinds.items():
        given = convert(truth), {name: convert(each) for name, each in models.items()}
        times[kind] = seconds(lambda given=given: es.compare(*given, pos_label="spam"))
    return times


def write_file(path, n, n_unused):
    truth, models = scores(n)
    unused = {f"unused{i}": np.arange(n) for i in range(n_unused)}
    table = pd.DataFrame({"y": np.array(["ham", "spam"])[truth]} | models | unused)
    table.round(6).to_csv(path, index=False)


def command_on(path):
    arguments = [
        "compare",
        str(path),
        *["--truth", "y", "--positive", "spam", "--score", "m0", "--score", "m1"],
    ]
    with redirect_stdout(StringIO()):
        return seconds(lambda: main(arguments), 1)


def audit(sizes):
    figures = {"accuracy": "0.91", "f1": "0.85", "mcc": "0.79"}
    return seconds(lambda: es.audit_scores(figures, **sizes), 2)


def rows():
    def row(work, time, memory, remark=""):
        return [work, duration(time), f"{memory:.2f} GB", remark]

    (small, small_sort), memory = alone(many_rows, 10**6)
    yield row("Two models, all default metrics, 1 million rows", small, memory)
    (large, large_sort), memory = alone(many_rows, 10**7)
    growth = f"{large / small:.1f}x the time; `np.argsort` takes {large_sort / small_sort:.1f}x"
    yield row("The same, 10 million rows", large, memory, growth)
    (time, drawing), memory = alone(many_classes)
    remark = f"{time / drawing:.1f}x one gamma variate for each occupied cell and resample"
    yield row("Two models, 50,000 rows, 1,000 classes", time, memory, remark)
    yield row("Two models, 200,000 rows in 20,000 clusters", *alone(many_clusters))
    yield row("50 models, 10,000 rows, all default metrics", *alone(many_models, {}), "1,225 pairs")
    yield row(
        "The same, AUC and accuracy only", *alone(many_models, {"metrics": ["auc", "accuracy"]})
    )
    times, memory = alone(label_types)
    remark = "; ".join(f"{kind} {duration(time)}" for kind, time in list(times.items())[1:])
    yield row("Two models, 1 million integer labels", times["integers"], memory, remark)
    with TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        for n, n_unused in ((10**6, 0), (10**7, 0), (10**6, 10)):
            alone(write_file, path, n, n_unused)
            unused = f", {n_unused} unused columns" if n_unused else ""
            work = f"The command on a CSV file of {n // 10**6} million rows{unused}"
            yield row(work, *alone(command_on, path), f"{path.stat().st_size / 1e6:.0f} MB file")
    for n in (10**5, 10**6):
        sizes = {"n": n, "n_pos": 3 * n // 10}
        yield row(f"`audit_scores`, three figures, {n:,} rows", *alone(audit, sizes))
    yield row("The same, 5,000 rows of unknown class sizes", *alone(audit, {"n": 5_000}))
