"""The data-, voting- and feature-parallel learners, with ranks that communicate over sockets."""

import json
import re

import lightgbm as lgb
import numpy as np
import pytest
import scipy.sparse
from cluster import (
    BASE_PARAMS,
    CLI_PATH,
    SCREENING_PARAMS,
    TIMEOUT_SECONDS,
    assert_leaves_match_data,
    assert_same_trees,
    assert_splits_within_selection,
    get_trees_text,
    make_table,
    parse_tree_field,
    split_into_shards,
    start_python_ranks,
    train_cli_ranks,
    train_with_states,
    write_csv,
)
from stock_ranks import start_stock_rank

from benchmarks.loopback import make_network_params, run_command_ranks

X, Y = make_table()
CLASSES = np.digitize(Y, np.quantile(Y, [1 / 3, 2 / 3]))
QUANTIZED = {"use_quantized_grad": True, "quant_train_renew_leaf": True}
COUPLED_PENALTY = {"cegb_penalty_feature_coupled": ",".join(["300"] * 48)}
CASES = {
    "default": (X, Y, {}),
    "sparse": (scipy.sparse.csr_matrix(X), Y, {"force_row_wise": True}),
    "multiclass": (X, CLASSES, {"objective": "multiclass", "num_class": 3}),
    "stochastic": (X, Y, {"ema_fs_beta": 1, "seed": 3}),
    "quantized": (X, Y, {"use_quantized_grad": True}),
}


@pytest.fixture(scope="module")
def ranks():
    with start_python_ranks() as rank_pool:
        yield rank_pool


@pytest.mark.parametrize("num_ranks", [2, 3])
@pytest.mark.parametrize("tree_learner", ["data", "voting"])
@pytest.mark.parametrize("case", CASES)
def test_ranks_have_identical_selections_and_models(ranks, case, tree_learner, num_ranks):
    X, y, params = CASES[case]
    params = SCREENING_PARAMS | params
    result = ranks.train(params | {"tree_learner": tree_learner, "top_k": 5}, split_into_shards(X, y, num_ranks))
    assert_splits_within_selection(result, selected_count=15)
    if tree_learner == "data" and case in ("default", "sparse", "stochastic"):
        serial = train_with_states(params, X, y)
        assert_same_trees(result.model, serial.model)
        np.testing.assert_array_equal(result.selected, serial.selected)
        np.testing.assert_allclose(result.scores, serial.scores, rtol=1e-5)


@pytest.mark.parametrize("params", [{}, {"boosting": "rf", "feature_fraction": 0.5}], ids=["gbdt", "rf"])
def test_single_leaf_tree_counts_rows_of_all_ranks(ranks, params):
    params = params | {"objective": "multiclassova", "num_class": 4, "tree_learner": "data"}
    model = ranks.train(SCREENING_PARAMS | params, split_into_shards(X, CLASSES, 2)).model
    assert parse_tree_field(model, "leaf_count")[3].tolist() == [len(X)]


@pytest.mark.parametrize("tree_learner", ["data", "voting"])
def test_training_handles_child_with_estimated_count_of_zero(ranks, tree_learner):
    params = {"objective": "binary", "min_data_in_leaf": 0, "learning_rate": 1, "num_leaves": 60, "num_iterations": 20}
    model = ranks.train(params | {"tree_learner": tree_learner}, split_into_shards(X, Y > 0, 2)).model
    assert np.mean((lgb.Booster(model_str=model).predict(X) > 0.5) == (Y > 0)) > 0.99


def test_voting_scores_are_the_sums_of_local_gains(ranks):
    stump_params = {"ema_fs_alpha": 1, "ema_fs_explore_rate": 0, "num_leaves": 2, "num_iterations": 1}
    shards = split_into_shards(X, Y, 2)
    result = ranks.train(stump_params | {"tree_learner": "voting", "top_k": 3}, shards)
    np.testing.assert_allclose(
        result.scores, sum(train_with_states(stump_params, *shard).scores for shard in shards), rtol=1e-6
    )


@pytest.mark.parametrize("row_count", [900, 30_000])
def test_bins_are_computed_from_rows_of_all_ranks(ranks, row_count):
    rng = np.random.default_rng(0)
    X = np.column_stack(
        [np.sort(rng.normal(size=row_count)), np.arange(row_count) > 0.9 * row_count, rng.normal(size=row_count)]
    )
    X[: row_count // 20, 2] = np.nan
    y = np.sin(3 * X[:, 0]) + X[:, 1] + np.isnan(X[:, 2])
    params = {"num_iterations": 20, "learning_rate": 0.5}
    distributed = ranks.train(params | {"tree_learner": "data"}, split_into_shards(X, y, 3)).model
    errors = [
        np.mean((lgb.Booster(model_str=model_text).predict(X) - y) ** 2)
        for model_text in (distributed, train_with_states(params, X, y).model)
    ]
    assert errors[0] < 1.2 * errors[1] < 0.02


def train_with_early_stopping(params, X, y):
    valid_sets = [lgb.Dataset(X[-300:], y[-300:])] if params.pop("has_valid_set") else None
    try:
        booster = lgb.train(BASE_PARAMS | params, lgb.Dataset(X[:-300], y[:-300]), valid_sets=valid_sets)
    finally:
        lgb.basic._LIB.LGBM_NetworkFree()
    return booster.best_iteration, booster.num_trees(), dict(booster.best_score["valid_0"])


def test_early_stopping_stops_all_ranks_at_same_iteration(ranks):
    shards = split_into_shards(X, Y, 3)
    # Rank 0's local metric would trigger early stopping immediately.
    shards[0] = (shards[0][0], np.r_[shards[0][1][:-300], -shards[0][1][-300:]])
    params = {"tree_learner": "data", "num_iterations": 300, "early_stopping_round": 2}
    rank_params = [{"has_valid_set": rank < 2} for rank in range(3)]
    first, *others = [
        future.result(TIMEOUT_SECONDS)
        for future in ranks.submit(params, shards, rank_params, train_with_early_stopping)
    ]
    assert others == [first, first] and first[0] == first[1] < 300


def test_cli_early_stopping_stops_all_ranks(tmp_path):
    files = [write_csv(tmp_path / name, X, y) for name, y in (("all.csv", Y), ("negated.csv", -Y))]
    params = {"data": files[0], "tree_learner": "data", "early_stopping_round": 2}
    models = train_cli_ranks(tmp_path, [params | {"valid": name} for name in files])
    assert [model.count("Tree=") for model in models] == [1, 1]


def test_distributed_automatic_budget_matches_serial(ranks):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 8, (6000, 200)).astype(float)
    y = X[:, :120] @ rng.uniform(0.5, 1, 120)
    params = {"ema_fs_enable": True, "num_iterations": 20, "num_leaves": 31, "boost_from_average": False}
    serial = train_with_states(params, X, y - y.mean()).selected
    assert serial[-1].sum() > 80
    distributed = ranks.train(params | {"tree_learner": "data"}, split_into_shards(X, y - y.mean(), 3)).selected
    np.testing.assert_array_equal(distributed, serial)


@pytest.mark.parametrize("tree_learner", ["data", "voting"])
def test_screening_preserves_validation_loss(ranks, tree_learner):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 60))
    y = X[:, :60:8].sum(axis=1) + rng.normal(size=9000)

    def compute_loss(params):
        params = params | {"tree_learner": tree_learner, "num_iterations": 40, "max_bin": 31}
        booster = lgb.Booster(model_str=ranks.train(params, split_into_shards(X[:6000], y[:6000], 3)).model)
        return np.mean((booster.predict(X[6000:]) - y[6000:]) ** 2)

    assert compute_loss(SCREENING_PARAMS) < 1.03 * compute_loss({})


@pytest.mark.parametrize("tree_learner", ["data", "voting"])
def test_unscreened_trees_match_stock(ranks, tree_learner):
    dense_X = X[:, X.max(axis=0) > 1]
    params = BASE_PARAMS | {"tree_learner": tree_learner, "force_col_wise": True, "deterministic": True, "top_k": 3}
    first, second = (params | network for network in make_network_params(2))
    shards = split_into_shards(dense_X, Y, 2)
    with start_stock_rank(first, *shards[0]) as result, start_stock_rank(second, *shards[1]):
        models = [result.get(timeout=TIMEOUT_SECONDS), ranks.train(params, shards).model]
    if tree_learner == "voting":  # stock computes the root's value from the rank's local rows
        models = [re.sub(r"(?m)^(internal_value=\S+|tree_sizes=.*)", "", model) for model in models]
    assert get_trees_text(models[0]) == get_trees_text(models[1])


@pytest.mark.parametrize(
    "params",
    [
        {},
        SCREENING_PARAMS,
        SCREENING_PARAMS | {"ema_fs_beta": 1, "feature_fraction": 0.8, "feature_fraction_bynode": 0.7},
        SCREENING_PARAMS | {"bagging_fraction": 0.4, "bagging_freq": 1},
        SCREENING_PARAMS | {"use_quantized_grad": True},
        SCREENING_PARAMS | {"forcedsplits_filename": "forced.json"},
        COUPLED_PENALTY,
    ],
    ids=["off", "on", "sampled", "bagged", "quantized", "forced", "coupled"],
)
@pytest.mark.parametrize("num_ranks", [2, 3])
def test_feature_parallel_trees_match_serial(tmp_path, params, num_ranks):
    (tmp_path / "forced.json").write_text('{"feature": 5, "threshold": 0, "left": {"feature": 9, "threshold": 0}}')
    params = params | {"data": write_csv(tmp_path / "all.csv", X, Y), "force_col_wise": True, "deterministic": True}
    (serial,) = train_cli_ranks(tmp_path, [params])
    for model in train_cli_ranks(tmp_path, [params | {"tree_learner": "feature"}] * num_ranks):
        assert get_trees_text(model) == get_trees_text(serial)


def test_network_traffic_scales_with_feature_rate(tmp_path):
    rng = np.random.default_rng(0)
    dense_X = rng.normal(size=(2000, 50))
    params = BASE_PARAMS | {
        "data": write_csv(tmp_path / "all.csv", dense_X, dense_X.sum(axis=1)),
        "tree_learner": "data",
    }

    def count_bytes_sent(**overrides):
        logs = run_command_ranks(CLI_PATH, tmp_path, [params | overrides | {"verbosity": 1}] * 2, TIMEOUT_SECONDS)
        return sum(int(re.search(r"Sent (\d+) bytes", log)[1]) for log in logs)

    warmup_bytes = count_bytes_sent(num_iterations=2)
    unscreened_bytes_per_tree = (count_bytes_sent() - warmup_bytes) / 6
    # Each of a tree's 7 split searches sends every 16-byte histogram bin once.
    assert unscreened_bytes_per_tree == pytest.approx(7 * 50 * 255 * 16, rel=0.02)
    assert 0.3 < (count_bytes_sent(**SCREENING_PARAMS) - warmup_bytes) / 6 / unscreened_bytes_per_tree < 0.31


@pytest.mark.parametrize(
    ("common_params", "last_rank_params", "message"),
    [
        ({}, {"ema_fs_enable": True}, "ema_fs_enable: rank 0 has 0, rank 2 has 1"),
        (SCREENING_PARAMS, {"ema_fs_feature_rate": 0.5}, "ema_fs_feature_rate: rank 0 has 0.3, rank 2 has 0.5"),
        ({"ema_fs_enable": True}, {"ema_fs_feature_rate": 0.5}, "ema_fs_feature_rate: rank 0 has automatic"),
        (SCREENING_PARAMS, {"ema_fs_warmup_trees": 3}, "ema_fs_warmup_trees"),
        ({"ema_fs_beta": 1}, {"seed": 7}, "seed: rank 0 has 0, rank 2 has 7"),
        ({}, {"feature_fraction": 0.5}, "feature_fraction: rank 0 has 1, rank 2 has 0.5"),
        ({"feature_fraction_bynode": 0.5}, {"feature_fraction_seed": 9}, "feature_fraction_seed"),
        ({"boosting": "dart"}, {"drop_seed": 9}, "drop_seed"),
        ({"tree_learner": "voting"}, {"top_k": 3}, "top_k"),
    ],
)
def test_parameter_mismatch_is_reported_on_all_ranks(ranks, common_params, last_rank_params, message):
    for error in ranks.collect_errors(
        {"tree_learner": "data"} | common_params, split_into_shards(X, Y, 3), [{}, {}, last_rank_params]
    ):
        assert f"The ranks disagree on {message}" in error


def test_seeds_may_differ_when_only_used_for_local_sampling(ranks):
    params = {"tree_learner": "data", "bagging_fraction": 0.8, "bagging_freq": 1}
    assert (
        len(
            parse_tree_field(
                ranks.train(params, split_into_shards(X, Y, 2), [{"seed": 1}, {"seed": 2}]).model, "leaf_value"
            )
        )
        == 8
    )


def train_with_rates(params, X, y):
    schedule = lgb.reset_parameter(ema_fs_feature_rate=params.pop("rates"))
    return train_with_states(params, X, y, [schedule])


def test_reset_parameter_must_match_across_ranks(ranks):
    params = SCREENING_PARAMS | {"tree_learner": "data"}
    changing_rates, constant_rates = {"rates": [0.3] * 4 + [0.5] * 4}, {"rates": [0.3] * 8}
    result = ranks.train(params, split_into_shards(X, Y, 2), [changing_rates, changing_rates], train_with_rates)
    assert result.selected.sum(axis=(1, 2)).tolist() == [48, 48, 15, 15, 24, 24, 24, 24]
    for error in ranks.collect_errors(
        params, split_into_shards(X, Y, 2), [changing_rates, constant_rates], train_with_rates
    ):
        assert "ema_fs_feature_rate: rank 0 has 0.5, rank 1 has 0.3" in error


def train_with_local_bins(params, X, y):
    booster = lgb.Booster(BASE_PARAMS | params, lgb.Dataset(X, y, params=BASE_PARAMS).construct())
    try:
        booster.update()
    finally:
        booster.free_network()


def test_datasets_binned_before_network_init_are_rejected(ranks):
    shards = split_into_shards(X + np.random.default_rng(0).normal(size=X.shape), Y, 2)
    for error in ranks.collect_errors({"tree_learner": "data"}, shards, function=train_with_local_bins):
        assert "disagree on the bins of the Dataset" in error


def test_cli_synchronizes_feature_fraction_seed_and_rejects_bagging_seed_mismatch(tmp_path):
    params = {"data": write_csv(tmp_path / "all.csv", X, Y), "tree_learner": "feature", "feature_fraction": 0.5}
    first, second = train_cli_ranks(tmp_path, [params | {"feature_fraction_seed": seed} for seed in (1, 2)])
    assert get_trees_text(first) == get_trees_text(second)
    bagging_params = params | {"bagging_fraction": 0.5, "bagging_freq": 1}
    with pytest.raises(RuntimeError, match=r"(?s)\[255, 255\].*disagree on bagging_seed"):
        train_cli_ranks(tmp_path, [bagging_params | {"bagging_seed": seed} for seed in (1, 2)])


@pytest.mark.parametrize("tree_learner", ["data", "voting"])
def test_leaves_match_data_when_shards_cover_different_regions(ranks, tree_learner):
    """A rank has no rows in some leaves, and cannot split on features that another rank votes for."""
    dense_X = X[:, X.max(axis=0) > 1]
    y = Y + 3 * dense_X[:, -1] + dense_X[:, -2]
    order = np.argsort(np.where(np.arange(len(y)) % 9 == 0, 9, dense_X[:, -1]), kind="stable")
    params = {"tree_learner": tree_learner, "num_leaves": 40, "top_k": 4}
    assert_leaves_match_data(ranks.train(params, split_into_shards(dense_X[order], y[order], 3)).model, dense_X, y)


@pytest.mark.parametrize("tree_learner", ["data", "voting"])
@pytest.mark.parametrize("row_count", [3000, 50_000])
def test_quantized_gradient_trees_match_serial(ranks, tree_learner, row_count):
    X, y = make_table(row_count)
    params = QUANTIZED | {"stochastic_rounding": False, "num_grad_quant_bins": 16, "top_k": 48, "num_iterations": 3}
    model = ranks.train(params | {"tree_learner": tree_learner}, split_into_shards(X, y, 2)).model
    assert_leaves_match_data(model, X, y)
    assert_same_trees(model, train_with_states(params, X, y).model)


@pytest.mark.parametrize("tree_learner", ["data", "voting"])
def test_trees_with_interaction_constraints_match_serial(ranks, tree_learner):
    dense_X = X[:, X.max(axis=0) > 1]
    params = {"interaction_constraints": [[0, 1], [2, 3]], "ema_fs_feature_rate": 1}
    result = ranks.train(params | {"tree_learner": tree_learner, "top_k": 4}, split_into_shards(dense_X, Y, 2))
    assert_same_trees(result.model, train_with_states(params, dense_X, Y).model)
    assert not result.scores[..., 4:].any()


@pytest.mark.parametrize("tree_learner", ["data", "voting"])
def test_leaves_match_data_with_coupled_feature_penalties(ranks, tree_learner):
    model = ranks.train(
        COUPLED_PENALTY | {"tree_learner": tree_learner, "num_leaves": 20}, split_into_shards(X, Y, 3)
    ).model
    assert_leaves_match_data(model, X, Y)


@pytest.mark.parametrize("interface", ["python", "cli"])
def test_per_feature_bin_parameters_apply_to_correct_feature(ranks, tmp_path, interface):
    rng = np.random.default_rng(0)
    dense_X = rng.random((2000, 4))
    y = (dense_X[:, 2] > 0.123456) + dense_X[:, 3]
    (tmp_path / "bins.json").write_text(json.dumps([{"feature": 2, "bin_upper_bound": [0.123456]}]))
    params = {"tree_learner": "data", "forcedbins_filename": str(tmp_path / "bins.json")}
    params["max_bin_by_feature"] = "255,255,255,3"
    if interface == "python":
        model = ranks.train(params, split_into_shards(dense_X, y, 2)).model
    else:
        model, _ = train_cli_ranks(tmp_path, [params | {"data": write_csv(tmp_path / "all.csv", dense_X, y)}] * 2)
    features, thresholds = (
        np.concatenate(parse_tree_field(model, "split_feature")),
        np.concatenate(parse_tree_field(model, "threshold")),
    )
    assert np.isclose(thresholds[features == 2], 0.123456, rtol=1e-9).any()
    assert len(set(thresholds[features == 3])) == 1


# With these options, a leaf still stores the count and the mean residual of its rows.
MEAN_RESIDUAL_OPTIONS = [
    {"ema_fs_feature_rate": 0.01},
    {"ema_fs_beta": 2},
    {"ema_fs_warmup_trees": 0},
    {"feature_fraction": 0.5},
    {"feature_fraction_bynode": 0.5},
    {"extra_trees": True},
    {"max_depth": 3},
    {"num_leaves": 50, "min_data_in_leaf": 1},
    {"min_data_in_leaf": 60},
    {"top_k": 1},
    {"histogram_pool_size": 0.01},
    {"num_threads": 2},
    {"max_bin": 400},
    {"zero_as_missing": True},
    {"enable_bundle": False},
    {"cegb_penalty_split": 0.001},
    {"interaction_constraints": [[0, 1, 2, 3, 4], [3, 4, 5, 6, 7, 8, 9, 10, 11]]},
    QUANTIZED,
]
OTHER_OPTIONS = [
    {"bagging_fraction": 0.3, "bagging_freq": 1},
    {"bagging_fraction": 0.8, "bagging_freq": 2},
    {"boosting": "dart"},
    {"objective": "huber", "boost_from_average": True},
    {"path_smooth": 5, "lambda_l1": 1},
    {"monotone_constraints": [0, 1, -1] + [0] * 17},
    {"min_gain_to_split": 150},
    {"use_quantized_grad": True},
]


def train_with_categorical_feature(params, X, y):
    return train_with_states(params | {"cat_l2": 0}, X, y, categorical_feature=[0])


@pytest.mark.parametrize("seed", range(20))
def test_ranks_agree_under_random_parameters_and_shards(ranks, seed):
    rng = np.random.default_rng(seed)
    row_count = rng.integers(200, 1500)
    X = rng.normal(size=(row_count, 20)) * (rng.random((row_count, 20)) < rng.choice([0.03, 0.15, 1], 20))
    X[:, 0] = rng.integers(0, 9, row_count)
    y = X[:, 1:] @ rng.exponential(size=19) + X[:, 0] % 3 + rng.normal(size=row_count)
    X[rng.random(X.shape) < rng.choice([0, 0.2], 20)] = np.nan
    order = np.argsort(y) if rng.random() < 0.3 else np.arange(row_count)
    has_mean_residual_leaves = rng.random() < 0.6
    params = {"ema_fs_enable": True, "ema_fs_warmup_trees": 2, "tree_learner": rng.choice(["data", "voting"])}
    for option in rng.choice(
        MEAN_RESIDUAL_OPTIONS if has_mean_residual_leaves else MEAN_RESIDUAL_OPTIONS + OTHER_OPTIONS * 2, 4
    ):
        params |= option
    print(params)
    shards = split_into_shards(
        scipy.sparse.csr_matrix(X[order]) if seed % 2 else X[order], y[order], rng.integers(2, 4)
    )
    model = ranks.train(params, shards, function=train_with_categorical_feature).model
    if has_mean_residual_leaves:
        assert_leaves_match_data(model, X, y)
