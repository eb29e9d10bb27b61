"""The fitted trees of a boosted model or a forest, and their stored form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

lazy import numpy as np

from fitstudy.models.predictors import Array, parse_array
lazy from fitstudy.features.packed_arrays import compute_starts, pack_array, unpack_array
lazy from fitstudy_kernels.elementary import exp, log
lazy from fitstudy_kernels.models.prediction import ARGMAX, SOFTMAX
lazy from fitstudy_kernels.trees.binning import BinningSpec, assign_bins
lazy from fitstudy_kernels.trees.structure import (
    POOLED_SET,
    SPLIT_DTYPE,
    WORD_BITS,
    TreeSequence,
    add_tree_predictions,
    link_trees,
)

type Trees = TreeSequence  # for dataclass fields, like `Array`

_STORED_SPLIT_FIELDS = ("leaf", "feature", "kind", "rule")
_MIN_FREQUENCY = 1e-12


def compute_softmax(scores: Array) -> Array:
    """Return the probabilities of `scores`, which has shape (class_count, row_count)."""
    exponentials = exp(scores - scores.max(axis=0))
    return exponentials / exponentials.sum(axis=0)


def compute_log_frequencies(outputs: Array, class_count: int) -> Array:
    """Return the log of a forest's `outputs`, with a row for the first of two classes added."""
    if len(outputs) < class_count:
        outputs = np.vstack([1.0 - outputs, outputs])
    return log(np.maximum(outputs, _MIN_FREQUENCY))


@dataclass(eq=False)
class TreePredictor:
    """Computes the outputs `intercepts` + the sum of the trees, and from them the scores.

    Parameters
    ----------
    trees : TreeSequence
    intercepts : array of shape (output_count,)
        Two classes have one output, for the second class.
    score_count : int
    scale : float
        The factor on the outputs, or on their logarithms if there are `class_biases`.
    class_biases : array of shape (score_count,), optional
        If given, the outputs are class frequencies, and the scores are
        `scale` · log(frequencies) + `class_biases`.
    """

    stored_form: ClassVar[str] = "trees"

    trees: Trees
    intercepts: Array
    score_count: int
    scale: float = 1.0
    class_biases: Array | None = None

    @property
    def tree_count(self) -> int:
        return len(self.trees.split_starts) - 1

    @cached_property
    def used_features(self) -> Array:
        """The indices of the features that some split reads. No other affects a prediction."""
        return np.flatnonzero(np.bincount(self.trees.splits["feature"]))

    def predict(
        self, inputs: BinningSpec, row_indices: Array, output_transform: int, out: Array
    ) -> bool:
        bins = np.empty((len(inputs.column_indices), len(row_indices)), np.uint16)
        assign_bins(inputs, row_indices, self.used_features, bins)
        outputs = self.intercepts[:, None].repeat(len(row_indices), axis=1)
        add_tree_predictions(self.trees, bins, outputs)
        scores = self._compute_scores(outputs)
        if not np.isfinite(scores).all():
            return False
        if output_transform == ARGMAX:
            out[:, 0] = scores.argmax(axis=0)
        else:
            out[:] = (compute_softmax(scores) if output_transform == SOFTMAX else scores).T
        return True

    def _compute_scores(self, outputs: Array) -> Array:
        if self.class_biases is not None:
            log_frequencies = compute_log_frequencies(outputs, self.score_count)
            return self.scale * log_frequencies + self.class_biases[:, None]
        if len(outputs) < self.score_count:
            outputs = np.vstack([np.zeros_like(outputs), outputs])
        with np.errstate(over="ignore"):
            return self.scale * outputs

    def to_json(self) -> dict[str, Any]:
        trees = self.trees
        return {
            "intercepts": self.intercepts,
            "scale": self.scale,
            "class_biases": self.class_biases,
            "split_counts": pack_array(np.diff(trees.split_starts)),
            "word_counts": pack_array(np.diff(trees.word_starts)),
            "splits": {name: pack_array(trees.splits[name]) for name in _STORED_SPLIT_FIELDS},
            "level_words": pack_array(trees.level_words[: trees.word_starts[-1]]),
            "leaf_values": pack_array(trees.leaf_values),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], term_count: int, score_count: int) -> Self:
        output_count = score_count if score_count > 2 else 1
        biases = stored["class_biases"]
        return cls(
            _parse_trees(stored, term_count, output_count),
            parse_array(stored["intercepts"], output_count),
            score_count,
            float(stored["scale"]),
            None if biases is None else parse_array(biases, score_count),
        )


def _parse_trees(stored: dict[str, Any], feature_count: int, output_count: int) -> TreeSequence:
    """Unpack the trees. Raise ValueError if a prediction could index out of bounds."""
    split_counts = unpack_array(stored["split_counts"], np.uint32)
    word_counts = unpack_array(stored["word_counts"], np.uint32, len(split_counts))
    split_starts, word_starts = compute_starts(split_counts), compute_starts(word_counts)
    split_count, word_count = int(split_starts[-1]), int(word_starts[-1])
    value_count = (split_count + len(split_counts)) * output_count
    leaf_values = unpack_array(stored["leaf_values"], np.float32, value_count)
    splits = np.zeros(split_count, SPLIT_DTYPE)
    for name in _STORED_SPLIT_FIELDS:
        splits[name] = unpack_array(stored["splits"][name], np.uint32, split_count)
    indices_in_tree = np.arange(split_count) - split_starts[:-1].repeat(split_counts)
    has_words = (splits["kind"] < POOLED_SET) | (splits["rule"] < word_counts.repeat(split_counts))
    is_in_range = (splits["feature"] < feature_count) & (splits["kind"] <= POOLED_SET)
    if not (is_in_range & has_words & (splits["leaf"] <= indices_in_tree)).all():
        raise ValueError("a split refers to a leaf, feature or level set that does not exist.")
    # The number of levels is stored with the bins. The padding makes any uint16 bin safe.
    level_words = unpack_array(stored["level_words"], np.uint32, word_count)
    level_words = np.pad(level_words, (0, 2**16 // WORD_BITS))
    leaf_values = leaf_values.reshape(-1, output_count)
    trees = TreeSequence(splits, level_words, leaf_values, split_starts, word_starts)
    link_trees(trees)
    return trees
