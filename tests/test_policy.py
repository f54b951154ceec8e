"""Unit tests of the selection policy, against NumPy reference implementations and on synthetic gains."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from ema_fs_native import Policy, Settings, TreeGainStats
from hypothesis import given
from hypothesis import strategies as st


def make_settings(rate=0.3, warmup_trees=1, alpha=0.3, beta=None, explore_rate=0.0, seed=0):
    return Settings(rate, warmup_trees, alpha, beta is not None, beta or 0, explore_rate, seed)


def make_gain_stats(*split_gains, mean_null_gain=1.0, row_count=10_000, learning_rate=0.1):
    """Return the gain statistics of a tree. `split_gains` holds each selected feature's gain at each split."""
    return TreeGainStats(
        np.max(split_gains, axis=0).tolist(), np.array(split_gains).tolist(), mean_null_gain, row_count, learning_rate
    )


def create_policy(column_count, cost=1.0):
    return Policy(list(range(column_count)), cost)


def create_policy_with_scores(scores):
    """Return a policy whose feature scores equal `scores`."""
    policy, all_features = create_policy(len(scores)), list(range(len(scores)))
    policy.update_scores(make_settings(alpha=1), all_features, all_features, make_gain_stats(scores))
    return policy


def run_reference_algorithm(gains, samples, percent, warmup_trees, alpha):
    """Yield each tree's selection and the updated scores, as the published algorithm defines them."""
    scores = np.zeros(gains.shape[1])
    for tree, (tree_gains, sample) in enumerate(zip(gains, samples, strict=True)):
        selected_count = len(sample) if tree < warmup_trees else max(1, math.ceil(Fraction(percent, 100) * len(sample)))
        selection = np.sort(sample[np.argsort(-scores[sample], kind="stable")[:selected_count]])
        observed_gains = np.zeros_like(scores)
        observed_gains[selection] = tree_gains[selection]
        scores = alpha * observed_gains + (1 - alpha) * scores
        yield selection.tolist(), scores.tolist()


@given(
    seed=st.integers(0, 2**32 - 1),
    column_count=st.integers(1, 120),
    percent=st.integers(1, 100),
    warmup_trees=st.integers(0, 4),
    alpha=st.floats(0.01, 1),
    fraction=st.sampled_from([1, 0.5]),
    has_ties=st.booleans(),
)
def test_policy_matches_published_algorithm(seed, column_count, percent, warmup_trees, alpha, fraction, has_ties):
    rng = np.random.default_rng(seed)
    gains = (
        rng.integers(0, 3, (12, column_count)).astype(float)
        if has_ties
        else rng.lognormal(sigma=3, size=(12, column_count))
    )
    samples = [np.sort(rng.permutation(column_count)[: math.ceil(fraction * column_count)]) for _ in gains]
    policy, options = create_policy(column_count), make_settings(percent / 100, warmup_trees, alpha)
    for tree_gains, sample, (selection, scores) in zip(
        gains, samples, run_reference_algorithm(gains, samples, percent, warmup_trees, alpha), strict=True
    ):
        assert policy.select_features(options, sample.tolist()) == selection
        policy.update_scores(options, sample.tolist(), selection, make_gain_stats(tree_gains[selection]))
        assert policy.scores == scores


@pytest.mark.parametrize("beta", [0, 0.5, 1, 2])
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_stochastic_sampling_frequencies_match_weights(beta, scale):
    scores = np.array([1, 4, 2, 0.5]) * scale
    weights = scores**beta / (scores**beta).sum()
    policy, trial_count = create_policy_with_scores(scores), 6000
    samples = [
        tuple(policy.select_features(make_settings(0.5, beta=beta, seed=seed), [0, 1, 2, 3]))
        for seed in range(trial_count)
    ]
    for a, b in itertools.combinations(range(4), 2):
        probability = weights[a] * weights[b] * (1 / (1 - weights[a]) + 1 / (1 - weights[b]))
        assert samples.count((a, b)) / trial_count == pytest.approx(
            probability, abs=4 * math.sqrt(probability / trial_count)
        )


def test_all_zero_scores_are_sampled_uniformly():
    policy = create_policy_with_scores(np.zeros(5))
    samples = [policy.select_features(make_settings(0.2, beta=3, seed=seed), list(range(5)))[0] for seed in range(3000)]
    assert np.bincount(samples) == pytest.approx([600] * 5, abs=90)


@given(seed=st.integers(0, 10**6), beta=st.sampled_from([1e9, 1e308]))
def test_large_beta_equals_top_k_selection(seed, beta):
    policy, features = create_policy_with_scores(np.random.default_rng(seed).lognormal(size=40)), list(range(40))
    assert policy.select_features(make_settings(beta=beta, seed=seed), features) == policy.select_features(
        make_settings(), features
    )


def test_stochastic_sampling_is_independent_of_unusable_features():
    options = make_settings(0.5, warmup_trees=0, beta=0)
    usable_features = [2, 3, 5, 7, 11, 13, 17, 19]
    full_selection = create_policy(20).select_features(options, usable_features)
    assert [
        usable_features[i] for i in Policy(usable_features, 1.0).select_features(options, list(range(8)))
    ] == full_selection


@given(seed=st.integers(0, 10**6), alpha=st.floats(0.01, 1), scale=st.sampled_from([2.0**-80, 1, 2.0**80]))
def test_exploration_score_is_ema_of_gain_fractions_over_selecting_trees(seed, alpha, scale):
    rng, policy, expected = np.random.default_rng(seed), create_policy(12), np.full(12, np.nan)
    for _ in range(6):
        selection = np.sort(rng.permutation(12)[:5])
        gains = rng.lognormal(size=(7, 5)).astype(np.float32).astype(float)
        gain_fractions = np.average(gains**4 / (gains**4).sum(axis=1, keepdims=True), 0, np.sqrt(gains.max(axis=1)))
        previous_scores = expected[selection]
        expected[selection] = np.where(
            np.isnan(previous_scores), gain_fractions, alpha * gain_fractions + (1 - alpha) * previous_scores
        )
        policy.update_scores(
            make_settings(alpha=alpha, explore_rate=0.4),
            list(range(12)),
            selection.tolist(),
            make_gain_stats(*gains * scale),
        )
        assert policy.scores == pytest.approx(np.nan_to_num(expected))


def test_enabling_exploration_rescales_scores_proportionally():
    policy = create_policy_with_scores([600, 300, 100])
    policy.update_scores(make_settings(explore_rate=0.4), [0, 1, 2], [0], make_gain_stats([50]))
    assert policy.scores == pytest.approx([0.72, 0.3, 0.1])


def simulate_training(policy, options, column_count, compute_gains, tree_count, **tree_stats):
    """Return the selection of each simulated tree, whose split gains are compute_gains(selection)."""
    selections = []
    for _ in range(tree_count):
        selections.append(policy.select_features(options, list(range(column_count))))
        policy.update_scores(
            options,
            list(range(column_count)),
            selections[-1],
            make_gain_stats(*compute_gains(selections[-1]), **tree_stats),
        )
    return selections


@given(column_count=st.integers(4, 60), rate=st.floats(0.5, 0.9), explore_rate=st.floats(0.001, 1))
def test_exploration_selects_every_feature(column_count, rate, explore_rate):
    gains = np.arange(column_count, 0, -1.0)
    selections = simulate_training(
        create_policy(column_count),
        make_settings(rate, explore_rate=explore_rate),
        column_count,
        lambda selected: [gains[selected]],
        150,
    )
    assert {len(selection) for selection in selections[1:]} == {math.ceil(round(rate * column_count, 9))}
    assert len(set().union(*selections[1:])) == column_count


def test_never_selected_features_are_explored_first():
    gains = np.arange(100, 0, -1.0)
    selections = simulate_training(
        create_policy(100),
        make_settings(0.1, warmup_trees=0, explore_rate=0.5),
        100,
        lambda selected: [gains[selected]],
        19,
    )
    assert len(set().union(*selections)) == 100


def simulate_budgets(column_count, informative_count, cost=1.0, is_redundant=False, **tree_stats):
    """Return the size of each selection. Uninformative features have noise gains; redundant ones have equal gains."""
    rng = np.random.default_rng(0)

    def compute_gains(selection):
        signal = rng.exponential(40, (30, 1 if is_redundant else len(selection)))
        return rng.uniform(1, 24, (30, len(selection))) * (np.array(selection) >= informative_count) + signal * (
            np.array(selection) < informative_count
        )

    return [
        len(selected)
        for selected in simulate_training(
            create_policy(column_count, cost),
            make_settings(None, explore_rate=0.4),
            column_count,
            compute_gains,
            80,
            **tree_stats,
        )
    ]


def test_budget_shrinks_on_noise_features():
    sizes = simulate_budgets(2000, informative_count=10)
    assert (sizes[0], sizes[1], sizes[-1]) == (2000, 600, 100)


@pytest.mark.parametrize(
    ("informative_count", "lower_bound", "upper_bound"), [(100, 100, 300), (300, 300, 800), (950, 900, 1000)]
)
def test_budget_grows_to_cover_informative_features(informative_count, lower_bound, upper_bound):
    assert lower_bound < np.mean(simulate_budgets(1000, informative_count)[30:]) <= upper_bound


def test_budget_does_not_grow_for_redundant_features():
    assert simulate_budgets(1000, informative_count=950, is_redundant=True)[-1] == 50


def test_budget_does_not_grow_for_gains_small_relative_to_loss():
    assert simulate_budgets(1000, informative_count=950, row_count=10**8)[-1] == 50


def test_budget_is_larger_at_higher_learning_rate():
    low_rate_budget, high_rate_budget = (
        simulate_budgets(1000, informative_count=950, row_count=10**6, learning_rate=rate)[-1] for rate in (0.1, 1)
    )
    assert high_rate_budget > 1.25 * low_rate_budget


@pytest.mark.parametrize(("column_count", "cost", "expected_size"), [(40, 1.0, 40), (200, 1.0, 48), (600, 0.1, 480)])
def test_budget_retains_low_cost_features(column_count, cost, expected_size):
    assert simulate_budgets(column_count, informative_count=3, cost=cost)[-1] == pytest.approx(expected_size, abs=1)


def test_automatic_rate_without_exploration_equals_published_rate():
    assert len(create_policy_with_scores(np.ones(1000)).select_features(make_settings(None), list(range(1000)))) == 300
