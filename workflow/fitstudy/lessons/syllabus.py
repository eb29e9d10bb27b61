"""The registry of chapters and lessons, and the inputs of each chapter.

The Snakefile imports this module, so it must not import NumPy, numba or matplotlib.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from fitstudy.study.schema import Study


class Lesson(NamedTuple):
    """One lesson of a chapter.

    Attributes
    ----------
    name
        The directory `lessons/CHAPTER/NAME/`, which holds compute.py, figures.py and page.html.
    slug
        The stem of the page's URL and the prefix of its figure files. It is public and fixed.
    title
        The heading of the page.
    """

    name: str
    slug: str
    title: str


class Chapter(NamedTuple):
    """A group of lessons that one job computes and one job renders.

    Attributes
    ----------
    title
        The heading of the chapter's page.
    lessons
        The lessons in reading order.
    studies
        The names of the required models, by the name of each study whose results are read. The
        chapter is computed without a study whose data file has not been fetched.
    files
        The data files that the lessons read directly.
    """

    title: str
    lessons: tuple[Lesson, ...]
    studies: Mapping[str, tuple[str, ...]]
    files: tuple[str, ...] = ()


POKEMON_PATH = "data/pokemon.csv"
SPECIES_MODELS = ("line", "per_species", "full", "ridge")
WATER_MODELS = ("qda2", "qda7", "lda7", "logistic7", "naive_bayes7", "least_squares7")

CHAPTERS = {
    "regression": Chapter(
        "Regression",
        (
            Lesson("gradient_descent", "descent", "A line by gradient descent"),
            Lesson("learning_rate", "learning_rate", "The learning rate"),
            Lesson("feature_scaling", "scaling", "Scaling the features"),
            Lesson("solvers", "solvers", "Five solvers, one minimum"),
            Lesson("polynomial_degree", "degrees", "Overfitting"),
            Lesson("grouped_regression", "species", "A line for each species"),
            Lesson("ridge", "ridge", "Ridge regression"),
        ),
        {"cp": ("polynomial",), "species": SPECIES_MODELS, "species_simulated": SPECIES_MODELS},
    ),
    "generative": Chapter(
        "Generative classifiers",
        (
            Lesson("bayes", "bayes", "Bayes’ rule"),
            Lesson("gaussians", "gaussians", "A Gaussian for each class"),
            Lesson("model_comparison", "story", "Water or Normal? The accuracy story"),
            Lesson("lecture_reproduction", "replay", "Replaying the lecture’s arithmetic"),
            Lesson("split_variance", "luck", "How much of it is luck?"),
            Lesson("sigmoid", "sigmoid", "From Gaussians to the sigmoid"),
            Lesson("naive_bayes", "naive_bayes", "Naive Bayes"),
        ),
        {"water": WATER_MODELS},
    ),
    "discriminative": Chapter(
        "Discriminative classifiers",
        (
            Lesson("least_squares", "least_squares", "Regression as a classifier"),
            Lesson("perceptron_svm", "mistakes", "Counting mistakes"),
            Lesson("cross_entropy", "cross_entropy", "Cross-entropy or squared error"),
            Lesson("generative_vs_discriminative", "contest", "Generative against discriminative"),
            Lesson("multiclass", "many_classes", "Many classes"),
            Lesson("polynomial_boundaries", "curved", "Curved boundaries"),
            Lesson("exponential_family", "exponential_family", "One family, one update"),
        ),
        {"water": WATER_MODELS},
        (POKEMON_PATH,),
    ),
    "networks": Chapter(
        "Networks and clusters",
        (
            Lesson("xor", "xor", "From XOR to a network"),
            Lesson("kmeans", "clusters", "Clusters without labels"),
        ),
        {},
        (POKEMON_PATH,),
    ),
}


def select_chapters(studies: Iterable[Study]) -> dict[str, Chapter]:
    """Return all chapters by name, or none if `list_missing_inputs(studies)` is not empty."""
    return {} if list_missing_inputs(studies) else CHAPTERS


def list_missing_inputs(studies: Iterable[Study]) -> list[str]:
    """Describe each file or model that the course reads and the work directory lacks."""
    models_by_study = {study.name: study.models for study in studies}
    missing = []
    for chapter in CHAPTERS.values():
        missing += [file for file in chapter.files if not Path(file).is_file()]
        for study_name, model_names in chapter.studies.items():
            file = f"studies/{study_name}.yaml"
            missing += [
                f"the model {name} in {file}" if study_name in models_by_study else file
                for name in model_names
                if name not in models_by_study.get(study_name, ())
            ]
    return list(dict.fromkeys(missing))
