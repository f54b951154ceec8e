import re
from pathlib import Path

import datasets
import lightgbm as lgb
import pytest
from lightgbm.basic import LightGBMError, _ConfigAliases

INVALID_VALUES = {
    "ema_fs_enable": ["maybe", 2],
    "ema_fs_feature_rate": [0, -0.1, 1.01, float("nan"), "30%", "0,3", ""],
    "ema_fs_warmup_trees": [-1, 2.5, 10**12, "five"],
    "ema_fs_alpha": [0, 1.5, float("nan")],
    "ema_fs_stochastic": ["yes"],
    "ema_fs_beta": [-1, float("inf"), float("nan")],
    "ema_fs_explore_rate": [-0.1, 1.1, float("nan")],
}


def train_booster(**params):
    return lgb.train({"verbosity": -1, **params}, lgb.Dataset(*datasets.make_additive_table(200, 5)), 2)


def get_saved_screening_params(booster):
    return dict(re.findall(r"\[(ema_fs_\w+): (.*)\]", booster.model_to_string()))


@pytest.mark.parametrize(("key", "value"), [(key, value) for key, values in INVALID_VALUES.items() for value in values])
def test_invalid_value_error_names_parameter_and_range(key, value):
    with pytest.raises(
        LightGBMError, match=f"Parameter {key} should be (true or false|a number in|a finite|an integer)"
    ):
        train_booster(**{key: value})


@pytest.mark.parametrize(
    ("key", "expected_suggestion"),
    [
        ("ema_fs_rate", "ema_fs_feature_rate"),
        ("ema_fs_enabled", "ema_fs_enable"),
        ("ema_fs_warmup", "ema_fs_warmup_trees"),
        ("ema_fs_aplha", "ema_fs_alpha"),
        ("ema_fs_exploration_rate", "ema_fs_explore_rate"),
        ("EMA_FS_BETA", "ema_fs_beta"),
        ("emafs_stochastic", "ema_fs_stochastic"),
    ],
)
def test_misspelled_parameter_error_suggests_closest_name(key, expected_suggestion):
    with pytest.raises(LightGBMError, match=f"Unknown parameter {key}. Did you mean {expected_suggestion}"):
        train_booster(**{key: 1})


@pytest.mark.parametrize("argument", ["ema_fs_alpha=2", "ema_fs_alfa=0.5"])
def test_cli_fails_on_invalid_parameters(run_cli, argument):
    result = run_cli("data=none.csv", "verbosity=-1", argument, check=False)
    assert result.returncode != 0
    assert "ema_fs_alpha" in result.stderr


def test_invalid_reset_leaves_parameters_unchanged():
    booster = lgb.Booster({"verbosity": -1, "ema_fs_alpha": 0.5}, lgb.Dataset(*datasets.make_additive_table(200, 5)))
    with pytest.raises(LightGBMError, match="ema_fs_beta"):
        booster.reset_parameter({"ema_fs_alpha": 0.9, "ema_fs_beta": -1})
    assert get_saved_screening_params(booster)["ema_fs_alpha"] == "0.5"


def test_cuda_with_screening_is_rejected():
    with pytest.raises(LightGBMError, match="does not support device_type=cuda"):
        train_booster(ema_fs_enable=True, device_type="cuda")


def train_trees(column_count=30, **params):
    params = {"verbosity": -1, "num_threads": 1, "ema_fs_feature_rate": 0.4, **params}
    return (
        lgb.train(params, lgb.Dataset(*datasets.make_additive_table(300, column_count, 20)), 20)
        .model_to_string()
        .partition("parameters:")[0]
    )


def test_model_stores_only_explicit_screening_parameters():
    assert (
        get_saved_screening_params(train_booster())
        == get_saved_screening_params(train_booster(ema_fs_enable=False, ema_fs_beta=2))
        == {}
    )
    assert get_saved_screening_params(train_booster(ema_fs_alpha=0.5)) == {"ema_fs_alpha": "0.5"}
    assert (
        get_saved_screening_params(train_booster(ema_fs_enable=True))
        == get_saved_screening_params(train_booster(ema_fs_feature_rate="auto"))
        == {"ema_fs_enable": "1"}
    )


def test_parameters_implicitly_enable_screening_and_stochastic_mode():
    assert train_trees() == train_trees(ema_fs_enable=True) != train_trees(ema_fs_enable=False)
    assert train_trees(ema_fs_beta=0) == train_trees(ema_fs_beta=0, ema_fs_stochastic=True) != train_trees()
    assert train_trees(ema_fs_beta=0, ema_fs_stochastic=False) == train_trees()


@pytest.mark.parametrize("params", [{"ema_fs_enable": True}, {"ema_fs_feature_rate": 0.07, "ema_fs_beta": 1e20}])
def test_loaded_model_refits_with_saved_parameters(params):
    booster = train_booster(**params)
    loaded = lgb.Booster(model_str=booster.model_to_string())
    assert params.items() <= loaded.params.items()
    assert get_saved_screening_params(
        loaded.refit(*datasets.make_additive_table(200, 5, seed=1))
    ) == get_saved_screening_params(booster)


def test_documentation_lists_every_parameter_with_its_default():
    page = (Path(__file__).parents[1] / "docs" / "parameters.md").read_text()
    documented_defaults = dict(re.findall(r"^\| `(ema_fs_\w+)` \| (\S+?);? ", page, re.MULTILINE))
    assert set(documented_defaults) == {
        name for name in _ConfigAliases._get_all_param_aliases() if name.startswith("ema_fs")
    }
    assert (documented_defaults.pop("ema_fs_enable"), documented_defaults.pop("ema_fs_feature_rate")) == (
        "false",
        "auto",
    )
    assert documented_defaults.pop("ema_fs_keep_features") == "none"
    assert train_trees(**documented_defaults) == train_trees()
    automatic_params = {"ema_fs_feature_rate": "auto", "column_count": 100}
    (warmup_trees,) = re.findall(r"(\d+) under the automatic budget", page)
    assert (
        train_trees(**automatic_params, ema_fs_warmup_trees=warmup_trees)
        == train_trees(**automatic_params)
        != train_trees(**automatic_params, **documented_defaults)
    )
    assert train_trees(**documented_defaults | {"ema_fs_stochastic": True}) == train_trees(ema_fs_stochastic=True)
