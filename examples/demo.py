"""Train on a wide synthetic dataset with and without screening, and print time and AUC."""

import argparse
from time import perf_counter

import lightgbm as lgb
import numpy as np
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

NUM_FEATURES = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000, help="number of rows; 20%% are held out (default: 50000)")
    num_rows = parser.parse_args().rows

    X, y = make_classification(num_rows, NUM_FEATURES, n_informative=30, n_redundant=20, flip_y=0.02, random_state=0)
    X_train, X_test, y_train, y_test = train_test_split(X.astype(np.float32), y, test_size=0.2, random_state=0)
    print(f"LightGBM {lgb.__version__}: 100 trees on {len(y_train):,} rows x {NUM_FEATURES} columns", flush=True)

    fit_seconds = {}
    for ema_fs_enable in (False, True):
        model = lgb.LGBMClassifier(ema_fs_enable=ema_fs_enable, n_jobs=-1, verbosity=-1)
        start_time = perf_counter()
        model.fit(X_train, y_train)
        fit_seconds[ema_fs_enable] = perf_counter() - start_time
        auc = roc_auc_score(y_test, np.asarray(model.predict_proba(X_test))[:, 1])
        print(f"{ema_fs_enable=!s:5}  fit {fit_seconds[ema_fs_enable]:5.2f} s  held-out AUC {auc:.4f}", flush=True)
    print(f"Speed-up from screening, over this build without it: {fit_seconds[False] / fit_seconds[True]:.1f}x")


if __name__ == "__main__":
    main()
