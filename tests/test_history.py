import pickle
import subprocess
import sys
from types import SimpleNamespace

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
from lightgbm.ema_fs import ScreeningState, get_state, plot_kept, plot_scores, plot_selection, record_screening
from matplotlib.figure import Figure

PARAMS = {"ema_fs_feature_rate": 0.25, "ema_fs_warmup_trees": 2, "num_leaves": 4, "num_threads": 1, "verbosity": -1}


def create_table(column_count=20):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, column_count))).add_prefix("f")
    return X, 3 * X.f7 + X.f3


def train_with_history(X, y, num_iterations=10, callbacks=(), **params):
    history = record_screening()
    lgb.train(PARAMS | params, lgb.Dataset(X, y), num_iterations, callbacks=[history, *callbacks])
    return history


@pytest.mark.parametrize("params", [{}, {"ema_fs_explore_rate": 0}, {"ema_fs_beta": 1}])
def test_history_records_state_per_tree_and_class(params):
    X, y = create_table()
    states = []
    callbacks = [lambda env: states.append(get_state(env.model))]
    params = params | {"objective": "multiclass", "num_class": 3}
    history = train_with_history(X, np.digitize(y, [-1, 1]), callbacks=callbacks, **params)
    history = pickle.loads(pickle.dumps(history))
    for class_id in range(3):
        np.testing.assert_array_equal(history.selection(class_id), [state.selected[class_id] for state in states])
        np.testing.assert_array_equal(
            history.scores(class_id), np.float32([state.scores[class_id] for state in states])
        )
    assert list(history.scores().columns) == list(X.columns)
    assert list(history.selection().sum(axis=1)) == [20] * 2 + [5] * 8


def test_summary_ranks_informative_feature_first():
    history = train_with_history(*create_table())
    summary = history.summary()
    assert summary.index[0] == "f7"
    assert summary.selected.sum() == pytest.approx((2 * 20 + 8 * 5) / 10)
    assert summary.score["f3"] == history.scores()["f3"].iloc[-1]


def test_unsampled_and_screened_out_features_are_distinguished():
    history = train_with_history(*create_table(), feature_fraction=0.6)
    sampled, selected = history.drawn(), history.selection()
    assert list(sampled.sum(axis=1)) == [12] * 10 and not (selected & ~sampled).any(axis=None)
    summary = history.summary()
    assert summary[["selected", "screened_out", "not_drawn"]].sum().tolist() == pytest.approx([4.8, 7.2, 8])
    assert summary.screened_out["f7"] == 0 < summary.not_drawn["f7"]

    ax = plot_selection(history, Figure().add_subplot())
    feature_names = [label.get_text() for label in ax.get_yticklabels()]
    cells = ax.collections[0].get_array().reshape(20, 10).T
    np.testing.assert_array_equal(cells.mask, ~sampled[feature_names])
    np.testing.assert_array_equal(cells.filled(0), selected[feature_names])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["not drawn"]

    lines = {line.get_label(): list(line.get_ydata()) for line in plot_kept(history, Figure().add_subplot()).lines}
    assert lines == {"drawn": [12] * 10, "kept": [12, 12] + [3] * 8}


def test_cv_records_each_fold():
    history = record_screening()
    result = lgb.cv(
        PARAMS, lgb.Dataset(*create_table()), 6, nfold=3, stratified=False, callbacks=[history], return_cvbooster=True
    )
    for fold, booster in enumerate(result["cvbooster"].boosters):
        np.testing.assert_array_equal(history.scores(fold=fold).iloc[-1], np.float32(get_state(booster).scores[0]))
    with pytest.raises(ValueError, match="fold from 0 to 2"):
        history.selection(fold=3)


@pytest.mark.parametrize("estimator", [lgb.LGBMClassifier, lgb.LGBMRegressor, lgb.LGBMRanker])
def test_estimator_fit_resets_history(estimator):
    X, y = create_table()
    history = train_with_history(*create_table(30))
    group = {"group": [20] * 10} if estimator is lgb.LGBMRanker else {}
    estimator(n_estimators=4, **PARAMS).fit(X, (y > 0).astype(int), callbacks=[history], **group)
    assert list(history.selection().sum(axis=1)) == [20, 20, 5, 5]


def test_early_stopping_iteration_is_recorded():
    X, y = create_table()
    history, metrics = record_screening(), {}
    callbacks = [lgb.early_stopping(3, verbose=False), lgb.record_evaluation(metrics), history]
    lgb.train(PARAMS, lgb.Dataset(X, y), 50, [lgb.Dataset(X, -y)], callbacks=callbacks)
    assert len(history.scores()) == len(metrics["valid_0"]["l2"]) == 4


def test_unscreened_iterations_are_omitted_from_history_and_masked_in_plots():
    toggle_screening = lgb.reset_parameter(ema_fs_enable=[False, True, True, False, True])
    history = train_with_history(*create_table(), num_iterations=5, callbacks=[toggle_screening])
    assert list(history.selection().index) == [1, 2, 4]
    cells = plot_selection(history, Figure().add_subplot()).collections[0].get_array().reshape(20, 4)
    assert list(cells.mask.all(axis=0)) == [False, False, True, False]
    with pytest.raises(ValueError, match="ema_fs_enable"):
        train_with_history(*create_table(), ema_fs_enable=False).summary()


def test_history_size_for_5000_trees_and_5000_features(monkeypatch):
    rng = np.random.default_rng(0)
    selected, coarse = np.zeros((2, 1, 5000), bool)
    state = ScreeningState(selected, np.zeros((1, 5000)), np.zeros(1, np.int32), ~coarse, coarse)
    monkeypatch.setattr("lightgbm.ema_fs._history.get_state", lambda booster: state)
    booster = SimpleNamespace(feature_name=lambda: [f"f{i}" for i in range(5000)])
    history = record_screening()
    for iteration in range(5000):
        state.selected[:] = rng.random(5000) < 0.3
        state.scores[state.selected] += 1
        history(SimpleNamespace(model=booster, iteration=iteration, begin_iteration=0))
    assert len(pickle.dumps(history)) < 41e6


@pytest.mark.parametrize("plot", [plot_selection, plot_scores])
def test_heatmap_labels_top_features_verbatim_and_groups_remaining_features(plot):
    X, y = create_table(200)
    ax = Figure().add_subplot()
    assert plot(train_with_history(X.rename(columns={"f7": r"$\paid_in$"}), y), ax, max_num_features=25) is ax
    ax.figure.draw_without_rendering()  # raises if the name is parsed as mathtext
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels[:2] == [r"\$\paid_in\$", "f3"]
    assert labels[25:] == ["ranks 26 to 50", "ranks 51 to 100", "ranks 101 to 200"]
    assert (ax.collections[0].get_array().reshape(28, 10)[0] == 1).all()


def test_selection_plot_averages_over_features_and_trees():
    ax = plot_selection(
        train_with_history(*create_table(), num_iterations=300), Figure().add_subplot(), max_num_features=5
    )
    cells = ax.collections[0].get_array().reshape(7, 150)
    np.testing.assert_allclose(np.dot([1, 1, 1, 1, 1, 5, 10], cells), [20] + [5] * 149, rtol=1e-6)


def test_import_does_not_require_optional_dependencies():
    script = """
import sys
sys.modules.update(dict.fromkeys(["matplotlib", "pandas", "pyarrow", "sklearn", "tqdm"]))
import lightgbm
lightgbm.ema_fs.record_screening()
lightgbm.ema_fs.compare({}, [[0]], [0])
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    expected_error = "ImportError: compare requires additional packages: pip install pandas scikit-learn tqdm\n"
    assert process.stderr.endswith(expected_error)
