"""reset_parameter either applies a value or raises."""

import datasets
import lightgbm as lgb
import numpy as np
import pytest
from fuzz import get_trees_text
from lightgbm.basic import LightGBMError

X, SCORE = datasets.make_table("categorical", 600)
PARAMS = {"verbosity": -1, "num_threads": 1, "num_leaves": 8, "feature_pre_filter": False, "min_data_per_group": 10}
BAGGING = {"bagging_fraction": 0.5, "bagging_freq": 1}
RANKING = {"objective": "lambdarank"}
QUANTIZED = {"use_quantized_grad": True}
# (initial parameters, parameters passed to reset_parameter)
ACCEPTED_RESETS = [
    ({"objective": "quantile"}, {"alpha": 0.1}),
    ({"objective": "huber"}, {"alpha": 0.1}),
    ({"objective": "fair"}, {"fair_c": 3}),
    ({"objective": "poisson"}, {"poisson_max_delta_step": 2}),
    ({"objective": "tweedie"}, {"tweedie_variance_power": 1.1}),
    ({"objective": "binary"}, {"scale_pos_weight": 4}),
    ({"objective": "binary"}, {"is_unbalance": True}),
    ({"objective": "binary"}, {"sigmoid": 2}),
    ({"objective": "rank_xendcg"}, {"objective_seed": 9}),
    (RANKING, {"lambdarank_truncation_level": 2}),
    (RANKING, {"lambdarank_norm": False}),
    ({}, {"reg_sqrt": True}),
    ({"max_depth": 1}, {"max_depth": 5}),
    (BAGGING, {"bagging_seed": 9}),
    (BAGGING, {"seed": 9}),
    ({"extra_trees": True}, {"extra_seed": 9}),
    ({"boosting": "dart", "skip_drop": 0}, {"drop_rate": 0.9}),
    ({"data_sample_strategy": "goss", "learning_rate": 0.6}, {"top_rate": 0.5}),
    ({"linear_tree": True}, {"linear_lambda": 50}),
    (QUANTIZED, {"num_grad_quant_bins": 16}),
    (QUANTIZED, {"stochastic_rounding": False}),
    (QUANTIZED, {"seed": 9}),
    ({}, {"cat_smooth": 500}),
    ({}, {"cegb_penalty_feature_coupled": [50, 0] * 6}),
    ({}, {"interaction_constraints": [("Column_0", "Column_1"), (2, 5)]}),
    ({"interaction_constraints": [[0], [1]]}, {"interaction_constraints": []}),
    ({"monotone_constraints": [1, 1, 1] + [0] * 9}, {"monotone_constraints": []}),
]
REJECTED_RESETS = [
    ({}, {"data_sample_strategy": "goss"}),
    ({}, {"device_type": "gpu"}),
    ({}, {"boost_from_average": False}),
    ({}, {"max_bin": 7}),
    ({}, {"num_leaves": 3, "monotone_constraints": [1]}),
    ({}, {"num_leaves": 3, "objective": "binary"}),
    ({"data_sample_strategy": "goss"}, {"top_rate": 0.95}),
    (RANKING, {"label_gain": [0, 1, 2]}),
    (RANKING, {"eval_at": [7]}),
    (RANKING | BAGGING, {"bagging_by_query": True}),
]


def create_booster(params):
    label = np.digitize(SCORE, [0.5] if params.get("objective") == "binary" else [-0.5, 0.5])
    data = lgb.Dataset(
        X, label, group=[20] * 30, categorical_feature=datasets.CATEGORICAL_COLUMNS, params=PARAMS | params
    )
    return lgb.Booster(PARAMS | params, data)


def grow_trees(booster):
    for _ in range(5):
        booster.update()
    return get_trees_text(booster)


@pytest.mark.parametrize(("initial_params", "new_params"), ACCEPTED_RESETS, ids=str)
def test_reset_matches_training_with_new_value(initial_params, new_params):
    expected = grow_trees(create_booster(initial_params | new_params))
    assert (
        grow_trees(create_booster(initial_params).reset_parameter(new_params))
        == expected
        != grow_trees(create_booster(initial_params))
    )


@pytest.mark.parametrize(("initial_params", "new_params"), REJECTED_RESETS, ids=str)
def test_rejected_reset_leaves_model_unchanged(initial_params, new_params):
    booster = create_booster(initial_params)
    with pytest.raises(LightGBMError):
        booster.reset_parameter(new_params)
    assert grow_trees(booster) == grow_trees(create_booster(initial_params))


def test_resetting_validation_metric_parameter_is_rejected():
    booster = create_booster({"objective": "quantile"})
    booster.add_valid(booster.train_set.create_valid(X, SCORE), "valid")
    with pytest.raises(LightGBMError, match="validation metric quantile depends on it"):
        booster.reset_parameter({"alpha": 0.5})


def test_callback_accepts_any_sequence_and_rejects_training_loop_parameters():
    def train_trees(**schedule):
        return get_trees_text(lgb.train(PARAMS, lgb.Dataset(X, SCORE), 2, callbacks=[lgb.reset_parameter(**schedule)]))

    assert train_trees(learning_rate=np.array([0.5, 0.25])) == train_trees(learning_rate=[0.5, 0.25]) != train_trees()
    with pytest.raises(ValueError, match="Cannot change n_estimators"):
        train_trees(n_estimators=[5, 5])


def test_reset_without_training_data_is_rejected():
    with pytest.raises(LightGBMError, match="without training data"):
        lgb.train(PARAMS, lgb.Dataset(X, SCORE), 1).reset_parameter({"num_threads": 1})
