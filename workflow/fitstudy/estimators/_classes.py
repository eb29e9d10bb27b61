"""One estimator for each model kind."""

from typing import Self

from numpy.typing import ArrayLike
from sklearn.utils import Tags

from fitstudy.estimators.base import (
    Classifier,
    ElasticNetEstimator,
    LinearEstimator,
    ProbabilisticClassifier,
    Regressor,
)


class LinearRegression(Regressor, ElasticNetEstimator, kind="linear"):
    """Least squares, ridge or lasso. With `standardize=False`, `l2` is Ridge's `alpha`."""


class _PositiveRegressor(Regressor, ElasticNetEstimator):
    """A regression with a log link, so `coef_` and `intercept_` are on the log scale."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags


class PoissonRegression(_PositiveRegressor, kind="poisson"):
    """Poisson regression. With `standardize=False`, `l2` is scikit-learn's `alpha` · n_samples."""


class GammaRegression(_PositiveRegressor, kind="gamma"):
    """Gamma regression. With `standardize=False`, `l2` is scikit-learn's `alpha` · n_samples."""


class LogisticRegression(ProbabilisticClassifier, ElasticNetEstimator, kind="logistic"):
    """Logistic regression. With `standardize=False`, `l2` is scikit-learn's 1/`C`."""


class LDA(ProbabilisticClassifier, LinearEstimator, kind="lda"):
    """Linear discriminant analysis: a Gaussian for each class, with a pooled covariance."""


class QDA(ProbabilisticClassifier, kind="qda"):
    """Quadratic discriminant analysis: a Gaussian for each class, with its own covariance."""


class GaussianNB(ProbabilisticClassifier, kind="gaussian_nb"):
    """Gaussian naive Bayes: a Gaussian for each class, with a diagonal covariance."""


class BernoulliNB(ProbabilisticClassifier, LinearEstimator, kind="bernoulli_nb"):
    """Naive Bayes on the indicators `X > threshold`, with the pseudocount `smoothing`."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on features that are all above `threshold`
        return tags


class LeastSquares(Classifier, LinearEstimator, kind="least_squares"):
    """Linear regression on classes coded as ±1, one-vs-rest."""


class Perceptron(Classifier, LinearEstimator, kind="perceptron"):
    """The perceptron, one-vs-rest. `max_steps` is the maximum number of epochs."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:  # type: ignore[override]
        """Fit the model. Its updates depend on the order of the rows, so it takes no weights."""
        return super().fit(X, y)


class SVM(Classifier, LinearEstimator, kind="svm"):
    """A linear support vector machine, one-vs-rest, solved to the relative optimality `gap`."""


class Network(ProbabilisticClassifier, kind="network"):
    """A multilayer perceptron with `layers` hidden layers of `hidden` sigmoid units each."""
