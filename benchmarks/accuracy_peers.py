"""Fit four peers to a CSV file: python accuracy_peers.py TRAIN TEST TARGET TASK.

Prints JSON with each peer's predictions and CPU seconds. It runs in the peers' environment, on
one thread.
"""

import json
import sys
import time
import warnings
from typing import Any

import catboost
import lightgbm
import numpy as np
import pandas as pd
from sklearn import compose, ensemble, impute, linear_model, model_selection, preprocessing
from sklearn.pipeline import make_pipeline


class Peers:
    """The four peers. Each method fits one, and returns its predictions or probabilities."""

    def __init__(self, train: pd.DataFrame, test: pd.DataFrame, target: str, task: str) -> None:
        self.is_regression, self.y = task == "regression", train[target]
        features = pd.concat([train, test]).drop(columns=target)
        features.columns = [f"x{index}" for index in range(features.shape[1])]
        self.categorical = list(features.select_dtypes(exclude=["number", "bool"]))
        features = features.astype(
            {name: float for name in features if name not in self.categorical}
        )
        features[self.categorical] = features[self.categorical].fillna("missing").astype("category")
        self.x, self.x_test = features[: len(train)], features[len(train) :]

    def fit_linear(self) -> np.ndarray:
        strengths = np.logspace(-4, 4, 17)
        if self.is_regression:
            return self._fit_encoded(linear_model.RidgeCV(strengths))
        return self._fit_encoded(
            linear_model.LogisticRegressionCV(
                Cs=strengths[::2], scoring="neg_log_loss", max_iter=300
            )
        )

    def fit_forest(self) -> np.ndarray:
        if self.is_regression:
            return self._fit_encoded(
                ensemble.RandomForestRegressor(200, max_features=0.33, random_state=0)
            )
        return self._fit_encoded(ensemble.RandomForestClassifier(200, random_state=0))

    def fit_lightgbm(self) -> np.ndarray:
        """Average five models, each stopped early on the fold that it did not train on."""
        model_class = lightgbm.LGBMRegressor if self.is_regression else lightgbm.LGBMClassifier
        splitter = model_selection.KFold if self.is_regression else model_selection.StratifiedKFold
        predictions = []
        for train, validation in splitter(5, shuffle=True, random_state=0).split(self.x, self.y):
            model = model_class(n_estimators=3000, learning_rate=0.05, n_jobs=1, verbose=-1).fit(
                self.x.iloc[train],
                self.y.iloc[train],
                eval_set=[(self.x.iloc[validation], self.y.iloc[validation])],
                callbacks=[lightgbm.early_stopping(50, verbose=False)],
            )
            predictions.append(self._predict_test_rows(model))
        return np.mean(predictions, axis=0)

    def fit_catboost(self) -> np.ndarray:
        model_class = (
            catboost.CatBoostRegressor if self.is_regression else catboost.CatBoostClassifier
        )
        model = model_class(
            cat_features=self.categorical, thread_count=1, verbose=0, allow_writing_files=False
        )
        return self._predict_test_rows(model.fit(self.x, self.y))

    def _fit_encoded(self, model: Any) -> np.ndarray:
        encoder = compose.make_column_transformer(
            (
                preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
                self.categorical,
            ),
            remainder=make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler()),
        )
        return self._predict_test_rows(make_pipeline(encoder, model).fit(self.x, self.y))

    def _predict_test_rows(self, model: Any) -> np.ndarray:
        return (model.predict if self.is_regression else model.predict_proba)(self.x_test)


def main(train_path: str, test_path: str, target: str, task: str) -> None:
    warnings.simplefilter("ignore")
    options: Any = {"keep_default_na": False, "na_values": [""]}
    options["dtype"] = {target: str} if task == "classification" else None
    peers = Peers(
        pd.read_csv(train_path, **options), pd.read_csv(test_path, **options), target, task
    )
    results = {}
    for name in ("linear", "forest", "lightgbm", "catboost"):
        start = time.process_time()
        response = getattr(peers, f"fit_{name}")()
        results[name] = {"seconds": time.process_time() - start, "response": response.tolist()}
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
