"""Custom objectives and metrics, and the labels that the built-in objectives accept."""

import datasets
import lightgbm as lgb
import numpy as np
import pytest
from fuzz import get_trees_text
from lightgbm.basic import LightGBMError

PARAMS = {"verbosity": -1, "num_threads": 1, "num_leaves": 8}
X, Y = datasets.make_additive_table(300, 6)
CLASSES = np.digitize(Y, [-1, 1])


def compute_l2_gradients(scores, data):
    return scores - data.get_label(), np.ones_like(scores)


def train_trees(label=Y, feval=None, **params):
    data = lgb.Dataset(X, label)
    return get_trees_text(lgb.train(PARAMS | params, data, 4, [data], feval=feval))


def test_feval_that_mutates_arguments_does_not_change_model():
    def overwrite_arguments(scores, data):
        scores[:] = data.get_label()[:] = 0
        return "zero", 0, False

    assert train_trees(objective=compute_l2_gradients, feval=overwrite_arguments) == train_trees(
        objective=compute_l2_gradients
    )


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize(("index", "name"), enumerate(["gradient", "hessian"]))
def test_non_finite_gradient_is_rejected(index, name, value):
    result = np.ones((2, 300))
    result[index, 17] = value
    with pytest.raises(LightGBMError, match=f"returned a {name} that is .* row 17"):
        train_trees(objective=lambda *_: tuple(result))


def test_transposed_gradient_is_rejected():
    with pytest.raises(ValueError, match=r"shape \(3, 300\), expected .* \(300, 3\)"):
        train_trees(CLASSES, num_class=3, objective=lambda scores, _: (scores.T, np.ones((3, 300))))


@pytest.mark.parametrize(
    ("params", "arguments"), [({}, {"sample_weight": 1 + CLASSES}), ({"class_weight": {0: 3}}, {})]
)
def test_objective_without_weight_argument_rejects_weights(params, arguments):
    model = lgb.LGBMClassifier(objective=lambda labels, scores: (scores - labels, scores * 0 + 1), **PARAMS | params)
    with pytest.raises(ValueError, match=r"function\(y_true, y_pred, weight\)"):
        model.fit(X, (Y > 0) * 1, **arguments)


@pytest.mark.parametrize("values", [[0.1, 0.9], [1, 2], [-1, 0, 1], [0, 1, 2]], ids=str)
def test_binary_rejects_distinct_labels_that_map_to_one_class(values):
    with pytest.raises(LightGBMError, match="as one class"):
        train_trees(np.resize(values, 300), objective="binary")
    data = lgb.Dataset(X, Y > 0)
    with pytest.raises(LightGBMError, match="as one class"):
        lgb.train(PARAMS | {"objective": "binary"}, data, 1, [data.create_valid(X, np.resize(values, 300))])


def test_binary_accepts_minus_one_and_one():
    assert train_trees(np.sign(Y), objective="binary") == train_trees(Y > 0, objective="binary")


@pytest.mark.parametrize("objective", ["multiclass", "multiclassova"])
@pytest.mark.parametrize("label", [CLASSES / 2, CLASSES + 1], ids=["fractions", "out of range"])
def test_multiclass_rejects_fractional_and_out_of_range_labels(objective, label):
    params, data = {"objective": objective, "num_class": 3}, lgb.Dataset(X, CLASSES)
    with pytest.raises(LightGBMError, match=r"Label must be in \[0, 3\)"):
        train_trees(label, metric="None", **params)
    with pytest.raises(LightGBMError, match=r"Label must be in \[0, 3\)"):
        lgb.train(PARAMS | params, data, 1, [data.create_valid(X, label)])
