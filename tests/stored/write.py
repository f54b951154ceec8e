"""Writes models, pickles and binary Datasets to a directory named after the installed version. Run once per release."""

import pickle
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd

PARAMS = {"verbosity": -1, "num_leaves": 4, "max_bin": 15, "ema_fs_feature_rate": 0.5, "ema_fs_warmup_trees": 1}


def make_table():
    row_index = np.arange(200)
    frame = pd.DataFrame(
        {"shop": pd.Categorical(np.array(list("abcd"))[row_index % 4]), "unit price": np.sin(row_index)}
    )
    frame["age"] = np.where(row_index % 7 == 0, np.nan, row_index % 31)
    return frame, (row_index % 4 > 1) + frame["unit price"].to_numpy() + (row_index % 31 > 20)


def write_artifacts(directory):
    directory.mkdir(exist_ok=True)
    X, y = make_table()
    data = lgb.Dataset(X, y, weight=1 + y % 1, group=[20] * 10, params=PARAMS | {"linear_tree": True})
    data.save_binary(directory / "data.bin")
    lgb.Dataset(X, y, init_score=y / 2, position=np.arange(200) % 20, params=PARAMS).save_binary(
        directory / "trailer.bin"
    )
    history = lgb.ema_fs.record_screening()
    booster = lgb.train(PARAMS, data, 3, callbacks=[history]).save_model(directory / "model.txt")
    classifier = lgb.LGBMClassifier(n_estimators=2, **PARAMS).fit(X, np.array(list("xyz"))[np.digitize(y, [0, 1])])
    cv_booster = lgb.cv(PARAMS, lgb.Dataset(X, y), 2, nfold=2, stratified=False, return_cvbooster=True)["cvbooster"]
    cv_booster.save_model(directory / "folds.json")
    continued = lgb.train(PARAMS, lgb.Dataset(X, y), 1, init_model=lgb.train(PARAMS, lgb.Dataset(X, y), 1))
    models = {"booster": booster, "classifier": classifier, "folds": cv_booster, "continued": continued}
    expected = {name: np.array(model.predict(X, raw_score=True)).tolist() for name, model in models.items()}
    expected["selection"] = history.selection().to_numpy().tolist()
    (directory / "objects.pickle").write_bytes(pickle.dumps((models, history, expected), protocol=4))


if __name__ == "__main__":
    write_artifacts(Path(__file__).with_name(lgb.__version__))
