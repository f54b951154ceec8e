"""Trains on seeded random data and parameters, and checks invariants that hold for every combination."""

import json
import os
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import datasets
import lightgbm as lgb
import numpy as np

ITERATION_COUNT = 7
QUERY_SIZE = 10
MONOTONE_DIRECTIONS = {0: 1, 2: -1}

# name: (probability that the parameter is set, values to choose from)
OPTIONS = {
    "num_leaves": (0.8, [2, 4, 8, 63]),
    "max_depth": (0.2, [1, 2, 4]),
    "min_data_in_leaf": (0.6, [0, 1, 3, 60]),
    "min_sum_hessian_in_leaf": (0.3, [0, 2]),
    "min_gain_to_split": (0.15, [0.5, 30]),
    "lambda_l1": (0.2, [0.3]),
    "lambda_l2": (0.2, [2]),
    "max_delta_step": (0.15, [0.5]),
    "path_smooth": (0.15, [2]),
    "max_bin": (0.4, [3, 15, 600]),
    "enable_bundle": (0.1, [False]),
    "use_missing": (0.05, [False]),
    "use_quantized_grad": (0.3, [True]),
    "num_grad_quant_bins": (0.3, [2, 16, 100]),
    "quant_train_renew_leaf": (0.3, [True]),
    "stochastic_rounding": (0.2, [False]),
    "extra_trees": (0.15, [True]),
    "feature_fraction": (0.3, [0.2, 0.7]),
    "feature_fraction_bynode": (0.2, [0.5]),
    "histogram_pool_size": (0.2, [0.001, 0.2]),
    "monotone_constraints_method": (0.5, ["intermediate", "advanced"]),
    "monotone_penalty": (0.2, [1.5]),
    "cat_smooth": (0.2, [0]),
    "min_data_per_group": (0.5, [5]),
    "deterministic": (0.6, [True]),
    "num_threads": (1, [1, 1, 3, 8]),
}
SCREENING_OPTIONS = {
    "ema_fs_enable": (1, [True]),
    "ema_fs_feature_rate": (0.5, [0.01, 0.3, 0.7]),
    "ema_fs_warmup_trees": (0.9, [0, 1, 2]),
    "ema_fs_alpha": (0.3, [0.05, 1]),
    "ema_fs_beta": (0.3, [0, 1, 50]),
    "ema_fs_keep_features": (0.2, [[1], ["Column_5", 7]]),
    "ema_fs_explore_rate": (0.4, [0, 0.1, 1]),
}
ROW_SAMPLING_PARAMS = [
    {},
    {},
    {"bagging_fraction": 0.8, "bagging_freq": 1},
    {"bagging_fraction": 0.4, "bagging_freq": 2},
    {"pos_bagging_fraction": 0.9, "neg_bagging_fraction": 0.4, "bagging_freq": 1},
    {"bagging_fraction": 0.7, "bagging_freq": 1, "bagging_by_query": True},
    {"data_sample_strategy": "goss", "learning_rate": 0.5},
    {"data_sample_strategy": "goss", "learning_rate": 0.5, "top_rate": 0.5},
]
RESETS = [
    {"learning_rate": 0.2},
    {"num_leaves": 90},
    {"feature_fraction": 1.0},
    {"lambda_l1": 1.0},
    {"bagging_fraction": 0.9, "bagging_freq": 1},
    {"bagging_fraction": 0.3, "bagging_freq": 1},
    {"bagging_freq": 0},
    {"ema_fs_enable": False},
    {"ema_fs_enable": True},
    {"ema_fs_feature_rate": 0.5},
]


@dataclass
class FuzzCase:
    table_type: str
    X: np.ndarray
    data: dict  # arguments of lgb.Dataset
    params: dict
    screening: dict
    forced_features: set = field(default_factory=set)
    resets: dict = field(default_factory=dict)  # parameters for reset_parameter, by iteration
    rollback_iteration: int = -1


def choose_value(rng, values):
    return values[rng.integers(len(values))]


def sample_options(rng, options):
    return {
        key: choose_value(rng, values) for key, (probability, values) in options.items() if rng.random() < probability
    }


def sample_forced_splits(rng, case, features, depth=0):
    feature = int(choose_value(rng, features))
    case.forced_features.add(feature)
    node = {"feature": feature, "threshold": choose_value(rng, [0.0, 1.0, 3.0])}
    for side in ("left", "right"):
        if depth < 2 and rng.random() < 0.5:
            node[side] = sample_forced_splits(rng, case, features, depth + 1)
    return node


def generate_case(seed, directory):
    rng = np.random.default_rng(seed)
    table_type = choose_value(rng, list(datasets.FEATURE_GENERATORS))
    X, score = datasets.make_table(table_type, choose_value(rng, [60, 60, 300, 300, 1000, 1000, 1000, 9000]), seed)
    row_count, column_count = X.shape
    objective = choose_value(rng, ["regression", "regression", "binary", "binary", "multiclass", "lambdarank", "huber"])
    sampling = choose_value(rng, ROW_SAMPLING_PARAMS)
    params = {"objective": objective, "verbosity": -1, "seed": seed, "bagging_seed": seed}
    params |= (
        sample_options(rng, OPTIONS)
        | sampling
        | choose_value(rng, [{}, {"force_col_wise": True}, {"force_row_wise": True}])
    )
    data = {"label": datasets.make_labels(objective, score), "free_raw_data": False}
    case = FuzzCase(table_type, X, data, params, sample_options(rng, SCREENING_OPTIONS))

    if objective == "multiclass":
        params["num_class"] = 3
    if objective == "lambdarank" or "bagging_by_query" in params:
        data["group"] = [QUERY_SIZE] * (row_count // QUERY_SIZE)
    if table_type == "categorical":
        data["categorical_feature"] = datasets.CATEGORICAL_COLUMNS
    if rng.random() < 0.25:
        data["weight"] = rng.lognormal(sigma=choose_value(rng, [0.5, 4]), size=row_count) * (
            rng.random(row_count) > choose_value(rng, [0, 0.3])
        )
    supports_rf = "bagging_fraction" in params or "top_rate" in params
    params["boosting"] = choose_value(rng, ["gbdt", "gbdt", "gbdt", "dart", "rf" if supports_rf else "gbdt"])
    params |= {"drop_rate": 0.5, "skip_drop": 0.2} if params["boosting"] == "dart" else {}
    if table_type != "edge_values" and rng.random() < 0.15:
        params |= {"linear_tree": True, "linear_lambda": 1}
    elif rng.random() < 0.15:
        params["zero_as_missing"] = True
    if rng.random() < 0.3:
        params["monotone_constraints"] = [MONOTONE_DIRECTIONS.get(column, 0) for column in range(column_count)]
    if rng.random() < 0.15:
        params["feature_contri"] = rng.choice([0, 0.5, 1], column_count).tolist()
    if rng.random() < 0.2:
        params["cegb_penalty_split"] = 0.001
        params[choose_value(rng, ["cegb_penalty_feature_coupled", "cegb_penalty_feature_lazy"])] = [0.02] * column_count
    if rng.random() < 0.2:
        params["interaction_constraints"] = [rng.choice(column_count, 5, replace=False).tolist() for _ in range(3)]
    elif rng.random() < 0.3:
        path = Path(directory, "forced.json")
        path.write_text(
            json.dumps(sample_forced_splits(rng, case, [*range(column_count), *[*MONOTONE_DIRECTIONS] * 5]))
        )
        params["forcedsplits_filename"] = str(path)

    can_reset_bagging = params["boosting"] != "rf" and "data_sample_strategy" not in params
    resets = [reset for reset in RESETS if can_reset_bagging or "bagging_freq" not in reset]
    case.resets = {
        int(rng.integers(1, ITERATION_COUNT)): choose_value(rng, resets) for _ in range(choose_value(rng, [0, 0, 1, 3]))
    }
    if rng.random() < 0.2:
        case.rollback_iteration = int(rng.integers(1, ITERATION_COUNT))
    return case


def train_case(case, screening):
    """Return the booster and each tree's selected features (None when screening is off)."""
    booster = lgb.Booster(case.params | screening, lgb.Dataset(case.X, params=case.params, **case.data))
    class_count = booster.num_model_per_iteration()
    selections = []
    for i in range(ITERATION_COUNT):
        reset = case.resets.get(i, {})
        if screening is not case.screening:
            reset = {key: value for key, value in reset.items() if not key.startswith("ema_fs")}
        if i in case.resets:
            booster.reset_parameter(reset or {"verbosity": -1})
        booster.update()
        if i == case.rollback_iteration and booster.current_iteration() > 1:
            booster.rollback_one_iter()
            del selections[booster.num_trees() :]
            booster.update()
        state = lgb.ema_fs.get_state(booster)
        selections += [None] * class_count if state is None else [set(np.flatnonzero(row)) for row in state.selected]
        del selections[booster.num_trees() :]
    return booster, selections


def iterate_leaf_paths(node, features=()):
    """Yield each leaf with the split features on its path from the root."""
    if "split_feature" not in node:
        yield node, features
        return
    for side in ("left_child", "right_child"):
        yield from iterate_leaf_paths(node[side], (*features, node["split_feature"]))


def compute_bagging_masks(case):
    """Return each iteration's in-bag mask by reimplementing LightGBM's RNG, or None if it cannot be reproduced."""
    params, row_count = case.params, len(case.X)
    if "data_sample_strategy" in params or any("bagging_freq" in reset for reset in case.resets.values()):
        return None
    if "bagging_freq" not in params or ("pos_bagging_fraction" in params and params["objective"] != "binary"):
        return [np.ones(row_count, bool)] * ITERATION_COUNT
    if case.rollback_iteration >= 0:
        return None
    sampling_unit_size = QUERY_SIZE if "bagging_by_query" in params else 1
    fraction = params.get("bagging_fraction") or np.where(case.data["label"] > 0, 0.9, 0.4)
    rng_states, masks = [params["bagging_seed"] + block for block in range(row_count // 1024 + 1)], []
    for _ in range(ITERATION_COUNT):
        random_values = []
        for i in range(row_count // sampling_unit_size):
            rng_states[i // 1024] = (214013 * rng_states[i // 1024] + 2531011) % 2**32
            random_values.append(rng_states[i // 1024] >> 16 & 0x7FFF)
        masks += [np.repeat(np.array(random_values) / 32768 < fraction, sampling_unit_size)] * params["bagging_freq"]
    return masks


def check_trees(case, booster, selections):
    trees = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    leaf_indices = booster.predict(case.X, pred_leaf=True).reshape(len(case.X), -1)
    class_count = booster.num_model_per_iteration()
    # An iteration without a split samples a bag but is not counted. It adds no tree, or constant trees if it is first.
    all_iterations_counted = len(trees) == ITERATION_COUNT * class_count and any(
        "split_feature" in tree for tree in trees[:class_count]
    )
    in_bag = compute_bagging_masks(case) if "bagging_freq" not in case.params or all_iterations_counted else None
    groups = case.params.get("interaction_constraints")
    for index, tree in enumerate(trees):
        for leaf, features in iterate_leaf_paths(tree) if "split_feature" in tree else ():
            assert selections[index] is None or set(features) <= selections[index] | case.forced_features, (
                "unselected feature"
            )
            assert not groups or any(set(features) <= set(group) for group in groups), "interaction constraint"
            assert len(features) <= case.params.get("max_depth", len(features)), "max_depth"
            in_leaf = leaf_indices[:, index] == leaf["leaf_index"]
            assert 0 < leaf["leaf_count"] <= in_leaf.sum(), "leaf count"
            assert in_bag is None or leaf["leaf_count"] == (in_leaf & in_bag[index // class_count]).sum(), (
                "in-bag count"
            )


def check_leaf_values(case, booster):
    """If no other parameter affects leaf outputs, each leaf value is the Newton step of its rows."""
    excluded_params = (
        "use_quantized_grad max_delta_step path_smooth monotone_constraints linear_tree bagging_freq lambda_l1"
    )
    if case.params["objective"] != "regression" or case.params["boosting"] != "gbdt" or case.resets:
        return
    if case.params.keys() & {*excluded_params.split(), "data_sample_strategy"} or "categorical_feature" in case.data:
        return
    labels, weights = np.float32([case.data["label"], case.data.get("weight", np.ones(len(case.X)))]).astype(float)
    leaves = booster.predict(case.X, pred_leaf=True).T
    for index in range(1, len(leaves)):
        previous_scores, current_scores = (booster.predict(case.X, num_iteration=index + offset) for offset in (0, 1))
        residual_sums, absolute_sums, weight_sums = (
            np.bincount(leaves[index], weights * values)
            for values in (labels - previous_scores, abs(labels - previous_scores), 1)
        )
        leaf_steps = np.bincount(leaves[index], current_scores - previous_scores) / np.bincount(leaves[index])
        errors = abs(leaf_steps / 0.1 * (weight_sums + case.params.get("lambda_l2", 0)) - residual_sums)
        assert (errors <= 1e-6 * absolute_sums + 1e-12 * absolute_sums.sum()).all(), "leaf value"


def check_vector_widths(case, booster):
    with mock.patch.dict(os.environ, EMA_FS_VECTOR_BITS="128"):
        assert get_trees_text(train_case(case, case.screening)[0]) == get_trees_text(booster), (
            "the trees depend on EMA_FS_VECTOR_BITS"
        )


def check_monotone_constraints(case, booster):
    # LightGBM documents that monotone constraints do not apply to the linear models in the leaves.
    if "monotone_constraints" not in case.params or "linear_tree" in case.params:
        return
    grid_values = np.array([-3, -1, -0.3, 0.2, 0.6, 1, 2, 4])
    for column, direction in MONOTONE_DIRECTIONS.items():
        grid = np.repeat(case.X[:30], len(grid_values), axis=0)
        grid[:, column] = np.tile(grid_values, 30)
        scores = booster.predict(grid, raw_score=True).reshape(30, len(grid_values), -1)
        assert (direction * np.diff(scores, axis=1) >= -1e-9 * np.abs(scores).max()).all(), "monotone constraint"


def check_training_scores(case, booster):
    """The training scores equal the model's predictions."""
    captured_scores = []
    booster.eval_train(lambda scores, _: (captured_scores.append(scores.copy()), ("none", 0, True))[1])
    expected = booster.predict(case.X)
    tolerance = 1e-4 if "linear_tree" in case.params or case.params["boosting"] == "rf" else 1e-7
    np.testing.assert_allclose(
        captured_scores[0], expected, atol=tolerance * max(1, np.abs(expected).max()), err_msg="scores"
    )


def check_model_reuse(case, booster, seed):
    loaded_booster = lgb.Booster(model_str=booster.model_to_string())
    np.testing.assert_array_equal(loaded_booster.predict(case.X), booster.predict(case.X), err_msg="save and load")
    if seed % 4 or case.params["boosting"] != "gbdt":
        return
    data = lgb.Dataset(case.X, params=case.params, **case.data)
    early_stopping = lgb.early_stopping(1, verbose=False)
    valid_set = lgb.Dataset(case.X, reference=data, **case.data)
    continued_booster = lgb.train(
        case.params | case.screening,
        data,
        3,
        init_model=loaded_booster,
        valid_sets=[valid_set],
        callbacks=[early_stopping],
    )
    assert continued_booster.num_trees() >= loaded_booster.num_trees(), "init_model"
    refit_arguments = {
        key: case.data[key] for key in ("label", "group", "weight", "categorical_feature") if key in case.data
    }
    assert loaded_booster.refit(case.X, **refit_arguments).num_trees() == loaded_booster.num_trees(), "refit"


def get_trees_text(booster):
    return booster.model_to_string().partition("parameters:")[0]


def get_stock_safe_params(case):
    """Return the case's parameters without those that trigger the stock bugs listed in docs/differences.md."""
    params = case.params | {"force_col_wise": True, "force_row_wise": False, "deterministic": True, "num_threads": 1}
    excluded = {"forcedsplits_filename", "bagging_by_query", "cegb_penalty_feature_coupled"}
    if "monotone_constraints" in params:
        excluded |= {"path_smooth", "histogram_pool_size", "quant_train_renew_leaf"}
    if "monotone_constraints" not in params or "zero_as_missing" in params or np.isnan(case.X).any():
        excluded |= {"monotone_constraints_method"}
    if params.get("bagging_fraction", 1) <= 0.5 or "pos_bagging_fraction" in params or "data_sample_strategy" in params:
        excluded |= {"cegb_penalty_feature_lazy"}
    if np.isnan(case.X).any():
        excluded |= {"linear_tree"}
    if case.table_type == "edge_values":
        # Stock can bundle the two columns whose most frequent value is not 0, although they conflict.
        params["enable_bundle"] = False
    sampling_params = {"feature_fraction", "bagging_freq", "top_rate", "data_sample_strategy", "linear_tree"}
    if sampling_params & params.keys() or "monotone_constraints_method" in params.keys() - excluded:
        excluded |= {"use_quantized_grad"}
    return {key: value for key, value in params.items() if key not in excluded}


def train_unscreened_model(params, X, data):
    """Return the trees, or None on a stock bug: a child without rows or weight, or rf or dart without a split."""
    booster = lgb.Booster(params, lgb.Dataset(X, params=params, **data))
    try:
        finished_flags = [booster.update() for _ in range(ITERATION_COUNT)]
    except lgb.basic.LightGBMError as error:
        if "_count) > (0)" not in str(error):
            raise
        return None
    model_text = get_trees_text(booster)
    if re.search("^leaf_value=.*(inf|nan)", model_text, re.MULTILINE):
        return None
    return (
        None if params["boosting"] != "gbdt" and (any(finished_flags) or "num_leaves=1\n" in model_text) else model_text
    )


def check_against_stock(case, call_stock):
    params = get_stock_safe_params(case)
    expected = call_stock(train_unscreened_model, params, case.X, case.data)
    assert expected is None or train_unscreened_model(params, case.X, case.data) == expected, (
        "the model differs from stock's"
    )


def check_seed(seed, call_stock):
    with tempfile.TemporaryDirectory() as directory:
        case = generate_case(seed, directory)
        try:
            booster, selections = train_case(case, case.screening)
            check_trees(case, booster, selections)
            check_leaf_values(case, booster)
            check_vector_widths(case, booster)
            check_monotone_constraints(case, booster)
            check_training_scores(case, booster)
            check_model_reuse(case, booster, seed)
            unscreened_booster, selections = train_case(case, {})
            check_trees(case, unscreened_booster, selections)
            full_rate_params = case.screening | {"ema_fs_feature_rate": 1}
            if case.params.keys() & {"feature_fraction", "feature_fraction_bynode"}:
                full_rate_params.pop("ema_fs_keep_features", None)  # it overrides the column sample
            full_rate_booster, _ = train_case(case, full_rate_params)
            assert get_trees_text(full_rate_booster) == get_trees_text(unscreened_booster), (
                "ema_fs_feature_rate=1 changed the trees"
            )
            check_against_stock(case, call_stock)
        except Exception:
            logged_params = {key: value for key, value in case.params.items() if len(str(value)) < 20}
            print(
                f"seed {seed}: {case.X.shape} {logged_params} {case.screening} {case.resets} "
                f"rollback={case.rollback_iteration}"
            )
            raise
