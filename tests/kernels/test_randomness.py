from collections import Counter

from scipy import stats

from fitstudy_kernels.randomness import draw_normal, draw_permutation, draw_uniform


def test_values_follow_their_distributions():
    assert stats.kstest(draw_uniform(50_000, 0, 0), "uniform").pvalue > 0.001
    assert stats.kstest(draw_normal(50_000, 0, 0), "norm").pvalue > 0.001


def test_permutations_are_uniform_across_streams():
    counts = Counter(tuple(draw_permutation(4, 0, stream)) for stream in range(12_000))
    assert len(counts) == 24
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def test_seed_and_stream_are_not_interchangeable():
    assert not set(draw_uniform(100, 1, 2)) & set(draw_uniform(100, 2, 1))
