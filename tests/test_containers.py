"""List-valued parameters and Dataset fields give the same model in every container type as in a list, or raise."""

import array
import collections
import json

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from fuzz import get_trees_text
from lightgbm.basic import LightGBMError

ROW_COUNT = 240
NAMES = ["unit price", "shop", "log(age)", "size"]
PARAMS = {"verbosity": -1, "num_threads": 1, "num_leaves": 6, "min_data_in_leaf": 5, "min_data_per_group": 5}
INPUT_ERRORS = (LightGBMError, TypeError, ValueError)


def to_tuple(values):
    return tuple(to_tuple(item) if isinstance(item, list) else item for item in values)


def to_strided_array(values):
    return np.repeat(np.array(values), 2, axis=0)[::2]


def to_sliced_chunks(values):
    return pa.chunked_array([pa.array([values[-1], *values[:1]])[1:], pa.array(values)[1:]])


# These must give the same result as a list.
SEQUENCES = {
    "tuple": to_tuple,
    "deque": collections.deque,
    "ndarray": np.array,
    "object ndarray": lambda values: np.array(values, dtype=object),
    "strided ndarray": to_strided_array,
    "masked array": np.ma.masked_array,
    "list of NumPy scalars": lambda values: list(np.array(values)),
    "pandas Series": pd.Series,
    "pandas Index": lambda values: pd.Index(to_tuple(values), tupleize_cols=False),
    "Polars Series": pl.Series,
    "Arrow array": pa.array,
    "Arrow chunks": to_sliced_chunks,
}
# These may raise instead.
OTHER_CONTAINERS = {
    "set": lambda values: set(to_tuple(values)),
    "frozenset": lambda values: frozenset(to_tuple(values)),
    "dict": lambda values: dict(enumerate(values)),
    "dict values": lambda values: dict(enumerate(values)).values(),
    "generator": lambda values: (item for item in values),
    "iterator": iter,
    "array.array": lambda values: array.array("d", values),
    "float ndarray": lambda values: np.array(values, dtype=float),
    "column vector": lambda values: np.array(values)[:, None],
    "pandas DataFrame": pd.DataFrame,
    "nullable Series": lambda values: pd.Series(values).convert_dtypes(),
    "Polars DataFrame": pl.DataFrame,
    "repr": repr,
    "JSON": json.dumps,
    "tuple repr": lambda values: repr(to_tuple(values)),
    "comma and space": lambda values: ", ".join(map(str, values)),
}


def make_table(rng):
    frame = pd.DataFrame(rng.integers(0, 12, (ROW_COUNT, 4)).astype(float), columns=NAMES)
    score = np.sin(frame * rng.uniform(1, 2, 4)).sum(axis=1) + np.sin(frame.iloc[:, 0] * frame.iloc[:, 2])
    return frame, np.digitize(score, np.quantile(score, [0.4, 0.8]))


def sample_parameter_cases(rng):
    """Return tuples of a parameter name, its value, and the other parameters that it needs to take effect."""
    ranking_params, order = {"objective": "lambdarank"}, rng.permutation(4).tolist()
    groups = [sorted(order[:2]), sorted(order[2:])]
    return [
        ("monotone_constraints", rng.permutation([1, -1, 0, 1]).tolist(), {}),
        ("mc", rng.permutation([1, -1, 0, -1]).tolist(), {}),
        ("feature_contri", rng.permutation([0.125, 0.25, 1.0, 0.5]).tolist(), {}),
        ("cegb_penalty_feature_lazy", rng.permutation([0.0, 0.0, 0.25, 0.5]).tolist(), {}),
        ("cegb_penalty_feature_coupled", rng.permutation([0.0, 0.0, 90.0, 80.0]).tolist(), {}),
        ("max_bin_by_feature", rng.permutation([3, 4, 5, 9]).tolist(), {}),
        ("interaction_constraints", groups, {}),
        ("interaction_constraints", [[NAMES[index] for index in group] for group in groups], {}),
        ("categorical_column", groups[0], {}),
        (
            "ema_fs_keep_features",
            [NAMES[index] for index in groups[0]],
            {"ema_fs_enable": True, "colsample_bytree": 0.25},
        ),
        ("metric", ["huber", "l1"], {}),
        ("label_gain", [0.0, 3.0, float(rng.integers(4, 9))], ranking_params),
        ("eval_at", [2, int(rng.integers(6, 9))], ranking_params),
        (
            "auc_mu_weights",
            [0.0, 2.0, 1.0, 4.0, 0.0, 1.0, 3.0, 5.0, 0.0],
            {"objective": "multiclass", "metric": "auc_mu"},
        ),
    ]


def train_and_evaluate(interface, frame, params, label, **fields):
    """Return the trees, and the metrics on a copy of the training rows."""
    objective, params = params.get("objective"), PARAMS | params
    fields = {"group": [20] * 12} | fields if objective == "lambdarank" else fields
    valid_label, valid_group = np.arange(ROW_COUNT) % 3, [20] * 12 if objective == "lambdarank" else None
    if interface == "train":
        params |= {"num_class": 3} if objective == "multiclass" else {}
        data = lgb.Dataset(frame, label, **fields)
        booster = lgb.train(params, data, 3, [data.create_valid(frame, valid_label, group=valid_group)])
    else:
        estimator = {"lambdarank": lgb.LGBMRanker, "multiclass": lgb.LGBMClassifier}.get(objective, lgb.LGBMRegressor)
        fields = {"sample_weight" if name == "weight" else name: value for name, value in fields.items()}
        fields |= {"eval_group": [valid_group]} if valid_group else {}
        booster = (
            estimator(n_estimators=3, **params).fit(frame, label, eval_X=frame, eval_y=valid_label, **fields).booster_
        )
    return get_trees_text(booster), booster.feature_name(), dict(booster.best_score["valid_0"])


def check_containers(train_with_value, values):
    expected = train_with_value(values)
    for name, convert in (SEQUENCES | OTHER_CONTAINERS).items():
        try:
            container = convert(values)
        except (TypeError, ValueError):
            continue  # the container cannot hold such values
        try:
            actual = train_with_value(container)
        except INPUT_ERRORS as error:
            assert name in OTHER_CONTAINERS, f"{name}: {error}"
        else:
            assert actual == expected, name
    return expected


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("interface", ["train", "estimator"])
@pytest.mark.parametrize("case_index", range(14))
@pytest.mark.parametrize("seed", range(2))
def test_list_valued_parameter_is_independent_of_container_type(seed, case_index, interface):
    rng = np.random.default_rng(seed)
    (frame, label), (name, values, other_params) = make_table(rng), sample_parameter_cases(rng)[case_index]
    result = check_containers(
        lambda value: train_and_evaluate(interface, frame, other_params | {name: value}, label), values
    )
    assert result != train_and_evaluate(interface, frame, other_params, label)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("interface", ["train", "estimator"])
@pytest.mark.parametrize(
    "name", ["label", "weight", "init_score", "group", "position", "feature_name", "categorical_feature"]
)
@pytest.mark.parametrize("seed", range(2))
def test_dataset_field_is_independent_of_container_type(seed, name, interface):
    if (name, interface) == ("position", "estimator"):
        pytest.skip("The estimators take no positions")
    rng = np.random.default_rng(seed)
    frame, label = make_table(rng)
    values = {
        "label": rng.permutation(label),
        "weight": rng.integers(1, 9, ROW_COUNT) / 4,
        "init_score": rng.integers(-8, 9, ROW_COUNT) / 4,
        "group": rng.permutation([10, 30, 50, 60, 90]),
        "position": rng.integers(0, 5, ROW_COUNT),
        "feature_name": rng.permutation(["a", "b c", "d", "e"]),
        "categorical_feature": rng.choice(NAMES, 2, replace=False) if seed else np.array([1, 3]),
    }[name].tolist()
    params = {"objective": "lambdarank"} if name in ("group", "position") else {}
    result = check_containers(
        lambda value: train_and_evaluate(interface, frame, params, **{"label": label, name: value}), values
    )
    assert result != train_and_evaluate(interface, frame, params, label)


FRAME, LABEL = make_table(np.random.default_rng(0))


@pytest.mark.parametrize(
    ("params", "equivalent"),
    [
        ({"monotone_constraints": [False, True, False, True]}, {"monotone_constraints": [0, 1, 0, 1]}),
        ({"monotone_constraints": "[0 1 0 -1]"}, {"monotone_constraints": [0, 1, 0, -1]}),
        (
            {"interaction_constraints": [["unit price", 1], {"log(age)", "size"}]},
            {"interaction_constraints": "[0,1],[2,3]"},
        ),
        ({"metric": "l1 huber"}, {"metric": ["l1", "huber"]}),
        ({"comment": "try num_leaves=2", "a": "x y"}, {}),
    ],
)
def test_equivalent_parameter_formats_give_same_model(params, equivalent):
    assert train_and_evaluate("train", FRAME, params, LABEL) == train_and_evaluate("train", FRAME, equivalent, LABEL)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"monotone_constraints": [0, 2, 0, 0]}, 'only -1, 0 and 1, got "2"'),
        ({"monotone_constraints": [0, 0.5, 0, 0]}, "only -1, 0 and 1"),
        ({"monotone_constraints": [0, 1]}, "has 2 values, but the data has 4 features"),
        ({"monotone_constraints": pd.Series(1, NAMES[::-1])}, "matched by position"),
        ({"monotone_constraints_method": "advance"}, "basic, intermediate or advanced"),
        ({"feature_contri": [1, None, 1, 1]}, "should contain numbers"),
        ({"max_bin_by_feature": [3, 4, 5, 6.5]}, "should contain integers"),
        ({"interaction_constraints": [0, 1]}, "list of lists"),
        ({"interaction_constraints": "[[0, 1], [2"}, "list of lists"),
        ({"interaction_constraints": [[0, 4]]}, 'has "4", which is neither'),
        ({"interaction_constraints": [["price"]]}, 'has "price", which is neither'),
        ({"categorical_column": [4]}, "has the index 4"),
        ({"categorical_column": [-1]}, "has the index -1"),
    ],
)
def test_invalid_parameter_is_rejected_before_training(params, message):
    with pytest.raises(INPUT_ERRORS, match=message):
        lgb.Booster(PARAMS | params, lgb.Dataset(FRAME, LABEL, params=PARAMS | params))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"weight": pl.Series([None] + [1.0] * 239)}, "weight at position 0 is missing"),
        ({"weight": np.ma.masked_equal([0] + [1] * 239, 0)}, "weight at position 0 is missing"),
        ({"weight": np.ones(239)}, "Length of weights"),
        ({"label": np.ma.masked_equal(np.arange(240), 7)}, "label at position 7 is missing"),
        ({"group": [250, -10]}, "group size -10"),
        ({"group": [119.5, 120.5]}, "group must contain 32-bit integers"),
        ({"position": pa.chunked_array([[None] + [1] * 239])}, "position must contain 32-bit integers"),
        ({"init_score": np.zeros((3, 240))}, r"shape \(3, 240\)"),
        ({"categorical_feature": [False, True, False, False]}, "boolean mask"),
    ],
)
def test_invalid_field_is_rejected(fields, message):
    with pytest.raises(INPUT_ERRORS, match=message):
        lgb.Dataset(FRAME, **{"label": LABEL} | fields, params=PARAMS).construct()


def test_boolean_mask_selects_rows():
    data, mask = lgb.Dataset(FRAME, np.arange(ROW_COUNT), params=PARAMS), LABEL > 0
    np.testing.assert_array_equal(data.subset(mask).construct().get_label(), np.flatnonzero(mask))
    by_mask, by_index = ([(convert(mask), convert(~mask))] for convert in (pd.Series, np.flatnonzero))
    assert lgb.cv(PARAMS, data, 2, by_mask) == lgb.cv(PARAMS, data, 2, by_index)
    with pytest.raises(ValueError, match="mask has 239 values"):
        data.subset(mask[1:])


def test_cli_and_c_api_parse_lists_with_spaces_and_feature_names(tmp_path, run_cli):
    FRAME.assign(y=LABEL).to_csv(tmp_path / "train.csv", index=False)
    (tmp_path / "train.conf").write_text('interaction_constraints = [["unit price", "shop"], [log(age), 3]]\n')
    run_cli(
        "config=train.conf",
        "data=train.csv",
        "header=true",
        "label=name:y",
        "mc=[1, 0, 0, -1]",
        "output_model=model.txt",
    )
    cli_params = lgb.Booster(model_file=tmp_path / "model.txt").params

    booster = lgb.Booster(PARAMS, lgb.Dataset(FRAME, LABEL))
    parameter_string = "interaction_constraints=[[0, 1], [2, 3]] monotone_constraints = 1, 0, 0, -1 verbosity=-1"
    lgb._hooks.library.call_function("LGBM_BoosterResetParameter", booster._handle, parameter_string)
    for params in (cli_params, lgb.Booster(model_str=booster.model_to_string()).params):
        assert (params["interaction_constraints"], params["monotone_constraints"]) == ([[0, 1], [2, 3]], [1, 0, 0, -1])


def test_path_parameter_may_contain_spaces(tmp_path):
    (path := tmp_path / "it's my splits.json").write_text('{"feature": 3, "threshold": 1.5}')
    booster = lgb.train(PARAMS | {"forcedsplits_filename": path}, lgb.Dataset(FRAME, LABEL), 1)
    assert booster.trees_to_dataframe().split_feature[0] == "size"


def test_fitted_estimator_predicts_with_parameters_invalid_for_training():
    model = lgb.LGBMRegressor(n_estimators=2, **PARAMS).fit(FRAME, LABEL)
    expected = model.predict(FRAME)
    model.set_params(monotone_constraints=[0, 2, 0, 0], linear_tree=True, objective="quantile")
    np.testing.assert_array_equal(model.predict(FRAME), expected)


def test_assigned_attributes_apply_to_next_fit():
    params = {"objective": "l1", "max_bin": 3, "class_weight": None}
    model = lgb.LGBMRegressor(max_bin=9, class_weight={0: 5}, **PARAMS).fit(FRAME, LABEL)
    for name, value in params.items():
        setattr(model, name, value)
    expected = lgb.LGBMRegressor(**PARAMS | params).fit(FRAME, LABEL)
    assert get_trees_text(model.fit(FRAME, LABEL).booster_) == get_trees_text(expected.booster_)
