"""scikit-learn estimators over the workflow's own model code. They need `fitstudy[sklearn]`.

Their parameters are the options of the same kind in a study file, with the same defaults.
"""

from fitstudy.estimators._classes import (
    LDA,
    QDA,
    SVM,
    BernoulliNB,
    GammaRegression,
    GaussianNB,
    LeastSquares,
    LinearRegression,
    LogisticRegression,
    Network,
    Perceptron,
    PoissonRegression,
)
from fitstudy.estimators._trees import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

__all__ = [
    "LDA",
    "QDA",
    "SVM",
    "BernoulliNB",
    "GammaRegression",
    "GaussianNB",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "LeastSquares",
    "LinearRegression",
    "LogisticRegression",
    "Network",
    "Perceptron",
    "PoissonRegression",
    "RandomForestClassifier",
    "RandomForestRegressor",
]
