"""Large inputs: many rows, classes, clusters and models, and large files."""

from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import ndtr

import evalstats as es
from benchmarks.scenarios import FOR_PROBABILITIES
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


def class_labels(n, n_classes, accuracies, cluster_size=1):
    rng = np.random.default_rng(0)
    truth, ease = (
        rng.integers(n_classes, size=n),
        np.repeat(rng.normal(size=n // cluster_size), cluster_size),
    )
    luck = (ndtr(0.6 * ease + 0.8 * rng.normal(size=n)) for _ in accuracies)
    return truth, {
        f"m{i}": np.where(each < p, truth, rng.integers(n_classes, size=n))
        for i, (each, p) in enumerate(zip(luck, accuracies, strict=True))
    }


def classes_in_clusters():
    rows, groups = class_labels(50_000, 100, (0.8, 0.79), 10), np.arange(50_000) // 10
    return [seconds(lambda g=g: es.compare(*rows, groups=g), 1) for g in (groups, None)]


def unequal_models():
    truth, _ = scores(1_000)
    rng = np.random.default_rng(1)
    models = {i: rng.normal(size=1_000) + s * truth for i, s in enumerate(np.linspace(2.5, 1, 50))}
    return seconds(lambda: es.compare(truth, y_score=models, threshold=1), 2)


def right_or_wrong():
    rng = np.random.default_rng(0)
    correct = {i: rng.random(1_000) < p for i, p in enumerate(np.linspace(0.9, 0.6, 200))}
    return seconds(lambda: es.compare(correct=correct), 2)


def one_model_many_classes():
    truth, models = class_labels(100_000, 10_000, [0.75])
    return seconds(lambda: es.evaluate(truth, models["m0"]), 1)


def whole_experiment():
    truth, runs = scores(100_000, 50)
    runs, part = list(runs.values()), np.arange(100_000) % 20
    options = {"threshold": 1, "metrics": ["accuracy", "auc"]}
    models = {i: es.Runs(runs[5 * i : 5 * i + 5]) for i in range(10)}
    together = seconds(lambda: es.compare(truth, y_score=models, by=part, **options), 2)
    return together, *(
        seconds(lambda by=by: [es.evaluate(truth, None, r, by=by, **options) for r in runs], 2)
        for by in (part, None)
    )


def of_probabilities():
    truth, models = scores(10**6)
    p = ndtr(models["m0"] - 1)
    sorting = seconds(lambda: np.argsort(p))
    return {
        m: seconds(lambda m=m: es.evaluate(truth, None, p, threshold=0.5, metrics=m), 3)
        for m in FOR_PROBABILITIES
    }, sorting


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


def reading(path):
    from pyarrow import csv, parquet

    parquet.write_table(csv.read_csv(path), path.with_suffix(".parquet"))
    return [
        (seconds(lambda p=p: es.read_table(p)), seconds(lambda p=p, read=read: read(p)))
        for p, read in ((path, csv.read_csv), (path.with_suffix(".parquet"), parquet.read_table))
    ]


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
    yield row("50 models of unequal skill, 1,000 rows, default metrics", *alone(unequal_models))
    yield row("200 models, right or wrong, 1,000 rows", *alone(right_or_wrong), "19,900 pairs")
    (clustered, plain), memory = alone(classes_in_clusters)
    work = "Two models, 50,000 rows, 100 classes, 5,000 clusters"
    yield row(work, clustered, memory, f"{clustered / plain:.1f}x the time without clusters")
    yield row("One model, 100,000 rows, 10,000 classes", *alone(one_model_many_classes))
    (together, *apart), memory = alone(whole_experiment)
    work = "10 models of 5 seeds, 100,000 rows in 20 subgroups, accuracy and AUC"
    remark = "{:.1f}x the 50 runs one by one; {:.1f}x those without subgroups"
    yield row(work, together, memory, remark.format(*(together / each for each in apart)))
    (times, sorting), memory = alone(of_probabilities)
    fits = [times.pop(f"calibration_{name}") for name in ("slope", "intercept")]
    slowest = max(times, key=times.get)
    remark = f"`{slowest}`, at {times[slowest] / sorting:.1f}x `np.argsort`"
    yield row(
        "The slowest other metric of probabilities, 1 million rows", times[slowest], memory, remark
    )
    yield row("The calibration slope or intercept, the same", max(fits), memory)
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
            if n == 10**6 and not n_unused:
                times, memory = alone(reading, path)
                for kind, (ours, arrow) in zip(("that file", "it as Parquet"), times, strict=True):
                    remark = f"{ours / arrow:.1f}x pyarrow's own time"
                    yield row(f"`read_table` on {kind}", ours, memory, remark)
    for n in (10**5, 10**6):
        sizes = {"n": n, "n_pos": 3 * n // 10}
        yield row(f"`audit_scores`, three figures, {n:,} rows", *alone(audit, sizes))
    yield row("The same, 5,000 rows of unknown class sizes", *alone(audit, {"n": 5_000}))
