"""Screening, end to end."""

import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import datasets
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from fuzz import get_trees_text
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

BASE_PARAMS = {"verbosity": -1, "num_leaves": 8, "num_threads": 2}
SCREENING_PARAMS = {**BASE_PARAMS, "ema_fs_feature_rate": 0.25, "ema_fs_warmup_trees": 2}


class StateRecorder:
    """A callback that records the screening state after each iteration."""

    def __init__(self):
        self.states = []

    def __call__(self, env):
        self.states.append(lgb.ema_fs.get_state(getattr(env.model, "boosters", [env.model])[0]))

    @property
    def selected(self):
        return np.array([state.selected for state in self.states])

    @property
    def selected_counts(self):
        return [None if state is None else int(state.selected[0].sum()) for state in self.states]


def train_and_record(params, data=None, iteration_count=10, callbacks=(), **kwargs):
    X, y = data or datasets.make_additive_table()
    recorder = StateRecorder()
    return lgb.train(params, lgb.Dataset(X, y), iteration_count, callbacks=[recorder, *callbacks], **kwargs), recorder


def get_split_features(booster):
    return [
        set(map(int, line[14:].split()))
        for line in get_trees_text(booster).splitlines()
        if line.startswith("split_feature=")
    ]


def compute_l2_gradients(scores, data):
    return scores - data.get_label(), np.ones_like(scores)


@pytest.mark.parametrize("objective", ["regression", "binary", "multiclass", "lambdarank", compute_l2_gradients])
@pytest.mark.parametrize("variant", [{}, {"ema_fs_beta": 1}, {"ema_fs_explore_rate": 0}, {"force_row_wise": True}])
def test_trees_split_only_on_their_selection(objective, variant):
    X, score = datasets.make_additive_table(informative_count=40)
    class_count = 3 if objective == "multiclass" else 1
    data = lgb.Dataset(X, datasets.make_labels(objective, score), group=[20] * 100)
    recorder = StateRecorder()
    params = {**SCREENING_PARAMS, **variant, "objective": objective, "num_class": class_count}
    booster = lgb.train(params, data, 8, callbacks=[recorder])
    assert recorder.selected.sum(axis=2).tolist() == [[40] * class_count] * 2 + [[10] * class_count] * 6
    for used_features, selected in zip(get_split_features(booster), recorder.selected.reshape(-1, 40), strict=True):
        assert used_features and selected[list(used_features)].all()


def test_published_score_uses_best_candidate_gain_even_if_not_chosen():
    X, y = datasets.make_additive_table()
    _, recorder = train_and_record(
        {**SCREENING_PARAMS, "num_leaves": 2, "ema_fs_alpha": 0.5, "ema_fs_explore_rate": 0}, iteration_count=1
    )
    for column in (0, 3, 17):
        single_feature_booster, _ = train_and_record(
            {**BASE_PARAMS, "num_leaves": 2}, (X[:, [column]], y), iteration_count=1
        )
        assert recorder.states[0].scores[0, column] == pytest.approx(
            0.5 * single_feature_booster.feature_importance("gain")[0], rel=1e-5
        )


def test_default_score_is_normalized_fourth_power_of_gain():
    X, y = datasets.make_additive_table(column_count=8)
    _, recorder = train_and_record({**SCREENING_PARAMS, "num_leaves": 2}, (X, y), iteration_count=1)
    stumps = [
        train_and_record({**BASE_PARAMS, "num_leaves": 2}, (X[:, [column]], y), iteration_count=1)[0]
        for column in range(8)
    ]
    powers = np.array([stump.feature_importance("gain")[0] for stump in stumps]) ** 4
    assert recorder.states[0].scores[0] == pytest.approx(powers / powers.sum(), rel=1e-4)


def test_gains_excluded_by_interaction_constraints_are_not_scored():
    _, recorder = train_and_record({**SCREENING_PARAMS, "interaction_constraints": [[1, 2, 30]]})
    assert np.flatnonzero(recorder.states[-1].scores).tolist() == [1, 2, 30]


def test_scores_are_per_class():
    X, _ = datasets.make_additive_table()
    y = np.where(X[:, 0] > 0.5, 0, np.where(X[:, 9] > 0, 1, 2))
    _, recorder = train_and_record({**SCREENING_PARAMS, "objective": "multiclass", "num_class": 3}, (X, y))
    assert recorder.states[-1].scores.argmax(axis=1).tolist() == [0, 9, 9]


def test_beta_zero_samples_uniformly():
    _, recorder = train_and_record(
        {**SCREENING_PARAMS, "ema_fs_beta": 0, "ema_fs_explore_rate": 0, "num_leaves": 2}, iteration_count=402
    )
    assert recorder.selected[2:].sum(axis=0)[0] == pytest.approx([100] * 40, abs=35)


def test_large_beta_equals_top_k_selection():
    params = {**SCREENING_PARAMS, "ema_fs_explore_rate": 0}
    assert get_trees_text(train_and_record({**params, "ema_fs_beta": 1e12})[0]) == get_trees_text(
        train_and_record(params)[0]
    )


def test_feature_rate_one_equals_screening_off():
    assert get_trees_text(train_and_record({**SCREENING_PARAMS, "ema_fs_feature_rate": 1})[0]) == get_trees_text(
        train_and_record(BASE_PARAMS)[0]
    )


def test_stochastic_selection_is_determined_by_seed():
    params = {**SCREENING_PARAMS, "ema_fs_beta": 0.5, "num_threads": 5}
    first, repeated, other = (get_trees_text(train_and_record({**params, "seed": seed})[0]) for seed in (1, 1, 2))
    assert first == repeated != other


def test_learning_rate_schedule_does_not_change_selection():
    params = {**SCREENING_PARAMS, "ema_fs_beta": 1}
    schedule = lgb.reset_parameter(learning_rate=lambda i: 0.1 + 1e-13 * i)
    np.testing.assert_array_equal(
        train_and_record(params, callbacks=[schedule])[1].selected, train_and_record(params)[1].selected
    )


def test_feature_fraction_is_applied_before_screening():
    assert train_and_record({**SCREENING_PARAMS, "feature_fraction": 0.5}, iteration_count=4)[1].selected_counts == [
        20,
        20,
        5,
        5,
    ]


def test_forced_split_features_are_selected_in_addition_to_budget(tmp_path):
    (tmp_path / "forced.json").write_text('{"feature": 39, "threshold": 0}')
    params = {**SCREENING_PARAMS, "ema_fs_feature_rate": 0.05, "forcedsplits_filename": tmp_path / "forced.json"}
    booster, recorder = train_and_record({**params, "ema_fs_explore_rate": 0}, iteration_count=4)
    assert recorder.selected_counts == [40, 40, 3, 3]
    assert all(39 in used_features for used_features in get_split_features(booster))


NAMES = ["unit price", "colour=red", "2020", *(f"x{i}" for i in range(37))][::-1]


@pytest.mark.parametrize(
    "keep_features",
    [
        [39, 38, 37],
        np.array([37, 38, 39]),
        range(37, 40),
        ["unit price", "colour=red", "2020"],
        pd.Index(NAMES[37:]),
        ("unit_price", 38, "2020"),
        "unit price, colour=red, 37",
        "name:unit price,colour=red,2020",
    ],
)
@pytest.mark.parametrize("variant", [{}, {"ema_fs_explore_rate": 0}])
def test_keep_features_are_selected_in_addition_to_budget(keep_features, variant):
    X, y = datasets.make_additive_table()
    params = {**SCREENING_PARAMS, **variant, "ema_fs_feature_rate": 0.05, "ema_fs_keep_features": keep_features}
    booster, recorder = train_and_record(params, (pd.DataFrame(X, columns=NAMES), y), iteration_count=4)
    assert recorder.selected_counts == [40, 40, 5, 5]
    assert recorder.selected[:, 0, 37:].all()
    loaded = lgb.Booster(model_str=booster.model_to_string())
    assert train_and_record(loaded.params, (pd.DataFrame(X, columns=NAMES), y))[1].selected[:, 0, 37:].all()
    assert loaded.refit(X, y).num_trees() == 4


@pytest.mark.parametrize("keep_features", ["price", 40, -1, 1.5, "a:b"])
def test_keep_features_rejects_unknown_feature(keep_features):
    with pytest.raises(lgb.basic.LightGBMError, match=f'ema_fs_keep_features has "{keep_features}"'):
        train_and_record({**BASE_PARAMS, "ema_fs_keep_features": [3, keep_features]})


def test_keep_features_override_feature_fraction_and_may_be_constant():
    X, y = datasets.make_additive_table()
    X[:, 20] = 1
    _, recorder = train_and_record(
        {**SCREENING_PARAMS, "feature_fraction": 0.5, "ema_fs_keep_features": [20, 39]}, (X, y), iteration_count=30
    )
    sampled = np.array([state.drawn[0] for state in recorder.states])
    assert sampled[:, 39].all() and not sampled[:, 20].any()
    np.testing.assert_array_equal(recorder.selected[:, 0, [20, 39]], sampled[:, [20, 39]])


@pytest.mark.parametrize("fraction_parameter", ["feature_fraction", "feature_fraction_bynode"])
def test_dominant_kept_feature_is_the_root_of_every_tree(fraction_parameter):
    X, y = datasets.make_additive_table()
    booster, _ = train_and_record(
        {**SCREENING_PARAMS, fraction_parameter: 0.1, "ema_fs_keep_features": [39]},
        (X, y + 50 * X[:, 39]),
        iteration_count=10,
    )
    assert {tree["tree_structure"]["split_feature"] for tree in booster.dump_model()["tree_info"]} == {39}


def test_many_classes_on_sparse_features_have_bounded_state_and_preserve_loss():
    rng, class_count, column_count = np.random.default_rng(0), 100, 4000
    labels = rng.integers(0, class_count, 6000)
    typical_columns = rng.integers(0, column_count, (class_count, 6))[labels[:, None], rng.integers(0, 6, (6000, 3))]
    columns = np.c_[typical_columns, rng.integers(0, column_count, (6000, 20))]
    X = scipy.sparse.csr_matrix((np.ones(columns.size), (np.arange(6000).repeat(23), columns.ravel())))
    params = {
        **BASE_PARAMS,
        "objective": "multiclass",
        "num_class": class_count,
        "num_leaves": 4,
        "min_data_in_leaf": 5,
    }
    params["learning_rate"] = 0.03  # below the automatic mode's step limit, which would slow the first iterations
    (unscreened, _), (screened, recorder) = (
        train_and_record(params | {"ema_fs_enable": is_enabled}, (X[:5000], labels[:5000]), iteration_count=8)
        for is_enabled in (False, True)
    )
    losses = [
        -np.log(booster.predict(X[5000:])[np.arange(1000), labels[5000:]]).mean() for booster in (screened, unscreened)
    ]
    assert losses[0] < 1.01 * losses[1]
    # Features whose state was evicted have nearly equal scores, which exceed the 0 of a feature without gain.
    scores = recorder.states[-1].scores[0]
    assert 2000 < np.isclose(scores, np.median(scores), rtol=2e-3, atol=0).sum() < 3000 and np.median(scores) > 0


def test_keep_features_can_change_during_training():
    schedule = lgb.reset_parameter(ema_fs_keep_features=[[38]] * 4 + [[39]] * 2 + [[]] * 2)
    _, recorder = train_and_record(
        {**SCREENING_PARAMS, "ema_fs_feature_rate": 0.05}, iteration_count=8, callbacks=[schedule]
    )
    assert recorder.selected_counts[2:] == [3, 3, 3, 3, 2, 2]
    assert recorder.selected[2:6, 0, 38:].tolist() == [[True, False]] * 2 + [[False, True]] * 2


def test_cli_applies_keep_features_and_logs_screening_summary(run_cli, tmp_path):
    X, y = datasets.make_additive_table()
    pd.DataFrame(X, columns=NAMES).assign(y=y).to_csv(tmp_path / "train.csv", index=False)
    lines = ["data = train.csv", "header = true", "label = name:y", "ema_fs_keep_features = unit price, colour=red"]
    (tmp_path / "train.conf").write_text("\n".join(lines))
    log = run_cli("config=train.conf", "num_trees=4", "ema_fs_feature_rate=0.05", "ema_fs_warmup_trees=1").stdout
    assert log.endswith("Screening kept 32% of the features: on average 13 of 40, over 4 trees\n")


def test_training_logs_screening_summary_last(capsys):
    def capture_summary(function, **params):
        function({**SCREENING_PARAMS, "verbosity": 1, **params}, lgb.Dataset(*datasets.make_additive_table()), 4)
        output = capsys.readouterr().out
        assert "Screening kept" not in "".join(output.splitlines()[:-1])
        return output.rpartition("Screening kept ")[2] if "Screening kept" in output else None

    assert (
        capture_summary(lgb.train, ema_fs_feature_rate=0.2)
        == "60% of the features: on average 24 of 40, over 4 trees\n"
    )
    assert capture_summary(
        partial(lgb.cv, nfold=3, stratified=False), ema_fs_feature_rate=0.2, feature_fraction=0.5
    ) == ("60% of the features that feature_fraction sampled: on average 12 of 20, over 12 trees\n")
    assert capture_summary(lgb.train, ema_fs_enable=False) is capture_summary(lgb.train, verbosity=0) is None


def test_feature_rate_auto_enables_automatic_budget():
    data = datasets.make_additive_table(column_count=200)
    automatic_counts = train_and_record({**BASE_PARAMS, "ema_fs_enable": True}, data)[1].selected_counts
    assert train_and_record({**BASE_PARAMS, "ema_fs_feature_rate": "auto"}, data)[1].selected_counts == automatic_counts
    schedule = lgb.reset_parameter(ema_fs_feature_rate=[0.5] * 6 + ["Auto"])
    assert train_and_record(BASE_PARAMS, data, iteration_count=7, callbacks=[schedule])[1].selected_counts[4:] == [
        200,
        100,
        60,
    ]


def test_reenabling_screening_restarts_warmup():
    schedule = lgb.reset_parameter(ema_fs_enable=[True] * 3 + [False] * 2 + [True] * 3)
    assert train_and_record(SCREENING_PARAMS, iteration_count=8, callbacks=[schedule])[1].selected_counts == [
        40,
        40,
        10,
        None,
        None,
        40,
        40,
        10,
    ]


def test_changing_feature_rate_preserves_scores():
    schedule = lgb.reset_parameter(ema_fs_feature_rate=[0.25] * 3 + [0.5, 0.1])
    assert train_and_record(SCREENING_PARAMS, iteration_count=5, callbacks=[schedule])[1].selected_counts == [
        40,
        40,
        10,
        20,
        4,
    ]


def test_init_model_restarts_warmup():
    booster, recorder = train_and_record(
        SCREENING_PARAMS, iteration_count=3, init_model=train_and_record(SCREENING_PARAMS)[0]
    )
    assert (booster.num_trees(), recorder.selected_counts) == (13, [40, 40, 10])


def test_rollback_restores_previous_screening_state():
    booster, recorder = train_and_record({**SCREENING_PARAMS, "ema_fs_beta": 1}, keep_training_booster=True)
    booster.rollback_one_iter()
    np.testing.assert_array_equal(lgb.ema_fs.get_state(booster).scores, recorder.states[-2].scores)
    booster.update()
    np.testing.assert_array_equal(lgb.ema_fs.get_state(booster).selected, recorder.states[-1].selected)


@pytest.mark.parametrize(
    ("X", "params", "expected_count"),
    [
        (datasets.make_additive_table(column_count=1)[0], {}, 1),
        (np.ones((2000, 6)), {}, 0),
        (
            np.column_stack([datasets.make_additive_table(column_count=2)[0], np.ones((2000, 30))]),
            {"ema_fs_feature_rate": 0.9},
            2,
        ),
        (datasets.make_additive_table()[0], {"ema_fs_warmup_trees": 1000}, 40),
        (datasets.make_additive_table()[0], {"ema_fs_warmup_trees": 0, "ema_fs_feature_rate": 1e-9}, 1),
    ],
)
def test_training_succeeds_in_edge_cases(X, params, expected_count):
    booster, recorder = train_and_record({**SCREENING_PARAMS, **params}, (X, X[:, 0]))
    assert recorder.selected_counts[-1] == expected_count
    assert np.mean((booster.predict(X) - X[:, 0]) ** 2) <= 0.5 * X[:, 0].var() + 1e-12


def make_two_stage_table():
    """Two binary features that a few trees fit exactly, and weak features that are informative only afterwards."""
    rng = np.random.default_rng(0)
    X = (rng.random((4000, 200)) < 0.5).astype(float)
    return X, 50 * X[:, 0] + 40 * X[:, 1] + X[:, 150:170].sum(axis=1)


@pytest.mark.parametrize("boosting", ["gbdt", "dart"])
def test_training_continues_when_only_screened_out_features_can_split(run_cli, tmp_path, boosting):
    X, y = make_two_stage_table()
    np.savetxt(tmp_path / "train.csv", np.column_stack([y, X]), "%g", ",")
    params = {**SCREENING_PARAMS, "ema_fs_feature_rate": 0.01, "ema_fs_explore_rate": 0, "boosting": boosting}
    params |= {"learning_rate": 1, "min_gain_to_split": 20, "num_leaves": 4, "drop_rate": 0.02}
    run_cli("data=train.csv", "num_trees=10", *(f"{key}={value}" for key, value in params.items()))
    booster = lgb.Booster(model_file=tmp_path / "LightGBM_model.txt")
    assert booster.num_trees() == 10
    assert len(set.union(*get_split_features(booster))) > 8


def predict_from_text(model, X):
    return lgb.Booster(model_str=model).predict(X)


def test_stock_predicts_identically_with_screened_model(call_stock):
    X, y = datasets.make_table("missing")
    booster, _ = train_and_record(SCREENING_PARAMS, (X, y))
    np.testing.assert_array_equal(call_stock(predict_from_text, booster.model_to_string(), X), booster.predict(X))


def test_cv_screens_every_fold():
    recorder = StateRecorder()
    lgb.cv(
        SCREENING_PARAMS,
        lgb.Dataset(*datasets.make_additive_table()),
        4,
        nfold=2,
        stratified=False,
        callbacks=[recorder],
    )
    assert recorder.selected_counts == [40, 40, 10, 10]


@pytest.mark.parametrize("estimator", [lgb.LGBMClassifier, lgb.LGBMRegressor, lgb.LGBMRanker])
def test_estimators_screen_after_clone_set_params_and_pickle(estimator):
    X, score = datasets.make_additive_table()
    model = clone(estimator(n_estimators=3, **SCREENING_PARAMS)).set_params(ema_fs_feature_rate=0.5)
    model, recorder = pickle.loads(pickle.dumps(model)), StateRecorder()
    group = {"group": [20] * 100} if estimator is lgb.LGBMRanker else {}
    model.fit(X, (score > 0).astype(int), callbacks=[recorder], **group)
    assert recorder.selected_counts == [40, 40, 20]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_grid_search_tunes_the_rate():
    model = lgb.LGBMRegressor(n_estimators=20, ema_fs_explore_rate=0, **SCREENING_PARAMS)
    search = GridSearchCV(model, {"ema_fs_feature_rate": [0.02, 0.2]}, cv=2).fit(*datasets.make_additive_table())
    assert search.best_params_ == {"ema_fs_feature_rate": 0.2}


def test_cli_trees_match_python(run_cli, tmp_path):
    X, y = (np.round(values * 64) / 64 for values in datasets.make_additive_table())
    np.savetxt(tmp_path / "train.csv", np.column_stack([y, X]), "%.6f", ",")
    params = {**SCREENING_PARAMS, "ema_fs_beta": 2, "seed": 3, "precise_float_parser": True}
    lines = [f"{key} = {value}" for key, value in {**params, "data": "train.csv", "num_trees": 10}.items()]
    (tmp_path / "train.conf").write_text("\n".join(lines))
    assert "S-EMA-FS screening is on" in run_cli("config=train.conf", "verbosity=1").stdout
    assert get_trees_text(lgb.Booster(model_file=tmp_path / "LightGBM_model.txt")) == get_trees_text(
        train_and_record(params, (X, y))[0]
    )


def test_boosters_in_concurrent_threads_are_independent():
    shared_data = lgb.Dataset(*datasets.make_table("sparse"), params=BASE_PARAMS).construct()

    def train_trees(seed):
        return get_trees_text(
            lgb.train({**SCREENING_PARAMS, "ema_fs_beta": 1, "seed": seed, "data_random_seed": 1}, shared_data, 20)
        )

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(train_trees, range(8))) == [train_trees(seed) for seed in range(8)]


def test_training_is_unaffected_by_concurrent_num_threads_changes():
    X, y = datasets.make_table("sparse", 8000)
    params = {**SCREENING_PARAMS, "num_threads": 1, "deterministic": True}
    serving_booster = train_and_record(params, (X, y), 100)[0]
    with ThreadPoolExecutor(1) as pool:
        training = pool.submit(train_and_record, params, (X, y), 100)
        while not training.done():
            for thread_count in (1, 4):
                serving_booster.predict(X[:1], num_threads=thread_count)
    assert get_trees_text(training.result()[0]) == get_trees_text(serving_booster)


def test_sigint_interrupts_training():
    script = """
import lightgbm as lgb, numpy as np, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).random((5000, 100))
params = {"ema_fs_enable": True, "verbosity": -1, "learning_rate": 1e-6}
lgb.train(params, lgb.Dataset(X, X[:, 0]), 10**8, callbacks=[lambda env: env.iteration == 9 and print(flush=True)])
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()
