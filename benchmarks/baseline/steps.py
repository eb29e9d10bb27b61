"""The steps of the baseline workflow. Each imports only the libraries that it needs."""

import json
import pickle
import sys
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

STUDY = yaml.safe_load(Path("studies/study.yaml").read_text())
TARGET = STUDY["target"]


def split_table() -> None:
    table = pd.read_csv(STUDY["data"]["path"])
    for column, values in STUDY["data"].get("where", {}).items():
        table = table[table[column].isin(values)]
    if rule := STUDY.get("split"):
        test = table[table[rule["column"]] >= rule["test_from"]]
    else:
        test = table.groupby(TARGET).sample(frac=0.25, random_state=0)
    table.drop(test.index).to_parquet("baseline/train.parquet")
    test.to_parquet("baseline/test.parquet")


def _load_rows(name: str, *splits: str) -> tuple[Any, Any]:
    table = pd.concat([pd.read_parquet(f"baseline/{split}.parquet") for split in splits])
    features = STUDY["models"][name].get("features") or STUDY["features"]
    return table[features].to_numpy(float), table[TARGET].to_numpy()


def _build_estimator(options: dict[str, Any]) -> Any:
    from sklearn import discriminant_analysis, linear_model, pipeline, preprocessing
    from sklearn.model_selection import GridSearchCV

    if options["kind"] == "lda":
        return discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr")
    if options["kind"] == "qda":  # Without reg_param, it rejects collinear columns.
        return discriminant_analysis.QuadraticDiscriminantAnalysis(reg_param=1e-9, tol=0)
    logistic = linear_model.LogisticRegression(C=float("inf"))
    model = pipeline.make_pipeline(preprocessing.StandardScaler(), logistic)
    if "l2" not in options:
        return model
    return GridSearchCV(model, {"logisticregression__C": [1 / l2 for l2 in options["l2"]]})


def fit_model(name: str) -> None:
    from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score

    model, train = _build_estimator(STUDY["models"][name]), _load_rows(name, "train")
    scores = {"cv": cross_val_score(model, *train).mean()}
    if resamples := STUDY.get("resamples"):
        x, y = _load_rows(name, "train", "test")
        splitter = StratifiedShuffleSplit(resamples, train_size=len(train[1]), random_state=0)
        scores["resampled"] = cross_val_score(model, x, y, cv=splitter).mean()
    Path(f"baseline/{name}.pickle").write_bytes(pickle.dumps((model.fit(*train), scores)))


def evaluate_model(name: str) -> None:
    from sklearn import metrics

    model, scores = pickle.loads(Path(f"baseline/{name}.pickle").read_bytes())
    x, y = _load_rows(name, "test")
    probabilities = model.predict_proba(x)
    scores["accuracy"] = metrics.accuracy_score(y, model.predict(x))
    scores["log_loss"] = metrics.log_loss(y, probabilities)
    scores["auc"] = metrics.roc_auc_score(y, probabilities[:, 1])
    pd.DataFrame(probabilities).to_csv(f"baseline/{name}.csv")
    Path(f"baseline/{name}.json").write_text(json.dumps(scores))


def write_report() -> None:
    scores = {
        name: json.loads(Path(f"baseline/{name}.json").read_text()) for name in STUDY["models"]
    }
    table = pd.DataFrame(scores).T
    table.plot.bar().figure.savefig("baseline/scores.svg")
    Path("baseline/index.html").write_text(table.to_html() + '<img src="scores.svg">')


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
