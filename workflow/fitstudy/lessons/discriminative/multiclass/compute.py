"""A softmax example, and softmax against one-vs-rest on three Pokémon types and on all types."""

import numpy as np

from fitstudy.errors import StudyError
from fitstudy.lessons.common.array_models import estimate_accuracy, fit_arrays, predict_class_codes
from fitstudy.lessons.common.pokemon_dataset import FIRST_TEST_NUMBER, PokemonDataset
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.serialization import LessonResult
from fitstudy.statistics.hypothesis_tests import compute_mcnemar_p_value
from fitstudy_kernels.elementary import exp

_EXAMPLE_SCORES = (3.0, 1.0, -3.0)
_L2 = 1.0  # a rare type can be linearly separable, and its unpenalized coefficients diverge


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the example, both comparisons with their confusion matrices, and claims softmax.*."""
    exponentials = exp(np.array(_EXAMPLE_SCORES))
    probabilities = exponentials / exponentials.sum()
    pokemon = inputs.load_pokemon()
    type_counts = np.bincount(pokemon.type_codes)
    codes_by_frequency = np.argsort(-type_counts, kind="stable")[: np.count_nonzero(type_counts)]
    return {
        "example": {
            "scores": _EXAMPLE_SCORES,
            "exponentials": exponentials,
            "probabilities": probabilities,
        },
        "l2": _L2,
        "first_test_number": FIRST_TEST_NUMBER,
        "frequent_types": _compare_strategies(pokemon, np.sort(codes_by_frequency[:3])),
        "all_types": _compare_strategies(pokemon, np.sort(codes_by_frequency)),
        "claims": {f"softmax.{index}": value for index, value in enumerate(probabilities)},
    }


def _compare_strategies(pokemon: PokemonDataset, type_codes: np.ndarray) -> LessonResult:
    """Fit and test both multiclass strategies on the rows of the sorted `type_codes`."""
    is_included = np.isin(pokemon.type_codes, type_codes)
    is_train, is_test = is_included & ~pokemon.is_test, is_included & pokemon.is_test
    if not (is_train.any() and is_test.any()):
        raise StudyError(
            f"The most frequent types must have rows with number < {FIRST_TEST_NUMBER} "
            f"and rows with number >= {FIRST_TEST_NUMBER}."
        )
    y = np.searchsorted(type_codes, pokemon.type_codes)
    x_train, y_train, y_test = pokemon.stats[is_train], y[is_train], y[is_test]
    classes = [pokemon.type_names[code] for code in type_codes]
    train_counts = np.bincount(y_train, minlength=len(classes))
    result: LessonResult = {
        "classes": classes,
        "unseen_classes": [classes[index] for index in np.flatnonzero(train_counts == 0)],
        "baseline": estimate_accuracy(y_test == train_counts.argmax()),
    }
    is_correct = {}
    for strategy in ("softmax", "one_vs_rest"):
        model = fit_arrays(x_train, y_train, "logistic", l2=_L2, multiclass=strategy)
        y_predicted = predict_class_codes(model, pokemon.stats[is_test])
        confusion = np.zeros((len(classes), len(classes)), np.int64)
        np.add.at(confusion, (y_test, y_predicted), 1)
        is_correct[strategy] = y_predicted == y_test
        result[strategy] = estimate_accuracy(is_correct[strategy]) | {"confusion": confusion}
    first, second = is_correct.values()
    p_value = compute_mcnemar_p_value(int((first & ~second).sum()), int((second & ~first).sum()))
    return result | {"p_value": p_value}
