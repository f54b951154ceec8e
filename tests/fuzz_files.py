"""Feeds seeded mutations of valid files to each parser. A result or an exception passes; a crash or a hang fails."""

import contextlib
import faulthandler
import functools
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import datasets
import lightgbm as lgb
import numpy as np
import pandas as pd
from lightgbm.ema_fs._tables import read_table

BASE_PARAMS = {"verbosity": -1, "num_threads": 1, "num_leaves": 4, "min_data_in_leaf": 2, "min_data_per_group": 2}
CLI_PATH = os.environ.get("FUZZ_COMMAND", Path(sys.executable).with_name("lightgbm"))
TIMEOUT_SECONDS = 120
TOKENS = [
    *",;|\t :=#\"'\n\r[]{}-.eE\\\0",
    *("\r\n", "\n\n", "\ufeff", "\xa0", "nan", "inf", "0", "-1", "1e999", "2147483647", "4294967296", "9" * 400),
    *("name:", "%s%n", "qid:1", "sep=;\n", "Tree=", "end of trees", "true", "[" * 300, '{"left":' * 300),
]
X, SCORE = datasets.make_table("categorical", 60)
X = X[:, 2:5].round(2)
ROWS = np.column_stack([SCORE.round(2), X]).tolist()
CONFIG = """task = predict
objective = multiclass  # comment
num_class = 3
metric = "l1, l2"
num_leaves = 31
learning_rate = 0.1
monotone_constraints = 1,0,-1
interaction_constraints = [0,1],[2]
max_bin_by_feature = 7,7,7
eval_at = 1,5
ema_fs_feature_rate = 0.5
ema_fs_keep_features = name:a,b
"""


@functools.cache
def train_seed_models():
    variants = [
        {},
        {"linear_tree": True},
        {"objective": "multiclass", "num_class": 3},
        {"monotone_constraints": [1, 0, 0]},
    ]
    frame = pd.DataFrame(X, columns=list("abc")).astype({"b": "category"})
    labels = [datasets.make_labels(params.get("objective"), SCORE) for params in variants]
    return [
        lgb.train(BASE_PARAMS | params, lgb.Dataset(frame, y), 2) for params, y in zip(variants, labels, strict=True)
    ]


def mutate_text(rng, text):
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        words = list(re.finditer(r"[\w.-]+", text))
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 1, 5, 80, len(text)])
        if words and rng.random() < 0.5:
            start, end = rng.choice(words).span()
        copy_offset = rng.randrange(len(text) + 1)
        replacement = rng.choice(
            ["", rng.choice(TOKENS), rng.choice(TOKENS), str(rng.randrange(-3, 9)), text[copy_offset:][:30]]
        )
        text = text[:start] + replacement + text[end:]
    return text


def call_ignoring_input_errors(*calls):
    for call in calls:
        with contextlib.suppress(lgb.basic.LightGBMError, ValueError):
            call()


def fuzz_data_file(rng, path, text):
    has_header = rng.random() < 0.5
    path.write_text(mutate_text(rng, "y,a,b,c\n" * has_header + text))
    params = BASE_PARAMS | {
        "header": has_header,
        "two_round": rng.random() < 0.3,
        "precise_float_parser": rng.random() < 0.3,
    }
    params |= rng.choice([{}, {"weight_column": 1}, {"ignore_column": 0}, {"categorical_column": 1}])
    if rng.random() < 0.2:
        Path(f"{path}.{rng.choice(['weight', 'init', 'query', 'position'])}").write_text(mutate_text(rng, "1\n" * 60))
    call_ignoring_input_errors(
        lambda: lgb.Dataset(path, params=params).construct(),
        lambda: lgb.Dataset(X, SCORE, params=params).create_valid(path).construct(),
        lambda: train_seed_models()[0].predict(path, data_has_header=has_header),
        lambda: read_table(path),
    )


def fuzz_delimited_file(rng, path):
    separator = rng.choice(",;\t")
    fuzz_data_file(rng, path, "".join(separator.join(map(str, row)) + "\n" for row in ROWS))


def fuzz_libsvm_file(rng, path):
    fuzz_data_file(rng, path, "".join(f"{y} 0:{a} 1:{b} 2:{c}\n" for y, a, b, c in ROWS))


def fuzz_config_file(rng, path):
    path.write_text(mutate_text(rng, CONFIG))
    result = subprocess.run([CLI_PATH, f"config={path}"], cwd=path.parent, capture_output=True, timeout=TIMEOUT_SECONDS)
    assert result.returncode == 255 and b"Met Exceptions" in result.stderr, result.stderr  # CONFIG sets no `data`


def fuzz_forced_json_file(rng, path):
    name, content = rng.choice(
        [
            ("forcedsplits_filename", {"feature": 0, "threshold": 0.5, "left": {"feature": 1, "threshold": 2}}),
            ("forcedbins_filename", [{"feature": 0, "bin_upper_bound": [0.1, 0.3]}]),
        ]
    )
    path.write_text(mutate_text(rng, json.dumps(content)))
    call_ignoring_input_errors(
        lambda: lgb.train(BASE_PARAMS | {name: path}, lgb.Dataset(X, SCORE, categorical_feature=[1]), 1)
    )


def fuzz_model_file(rng, path):
    head, separator, tail = rng.choice(train_seed_models()).model_to_string().partition("end of trees")
    path.write_text(
        mutate_text(rng, head) + separator + tail if rng.random() < 0.8 else head + mutate_text(rng, separator + tail)
    )
    with contextlib.suppress(lgb.basic.LightGBMError, ValueError):
        loaded = lgb.Booster(model_file=path)
        call_ignoring_input_errors(
            lambda: loaded.predict(X),
            lambda: loaded.predict(X, pred_contrib=True),
            loaded.dump_model,
            lambda: lgb.Booster(model_str=loaded.model_to_string()),
            loaded.feature_importance,
        )


def check_seed(seed, call_stock=None):
    rng = random.Random(seed)
    faulthandler.dump_traceback_later(TIMEOUT_SECONDS, exit=True, file=sys.__stderr__)
    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            rng.choice(
                [
                    fuzz_delimited_file,
                    fuzz_delimited_file,
                    fuzz_libsvm_file,
                    fuzz_config_file,
                    fuzz_forced_json_file,
                    fuzz_model_file,
                    fuzz_model_file,
                ]
            )(rng, Path(directory, "file"))
        finally:
            faulthandler.cancel_dump_traceback_later()
