"""Random model texts that cover every split type, and rows with values at and next to their thresholds."""

import numpy as np

ZERO_THRESHOLD = float(np.float32(1e-35))
EDGE_VALUES = [
    0.0,
    -0.0,
    ZERO_THRESHOLD,
    -ZERO_THRESHOLD,
    1e-36,
    -1e-36,
    0.1,
    float(np.float32(0.1)),
    1.0,
    -1.0,
    2.5,
    1e300,
    -1e300,
]


def _make_tree_structure(rng, leaf_count, is_chain):
    """Return each node's children, numbered as sequential leaf splits would number them."""
    children, parents = np.zeros((leaf_count - 1, 2), int), {}
    for node in range(leaf_count - 1):
        leaf = node if is_chain else int(rng.integers(node + 1))
        if leaf in parents:
            children[parents[leaf]] = node
        children[node] = ~leaf, ~(node + 1)
        parents |= {leaf: (node, 0), node + 1: (node, 1)}
    return children


def _make_tree_text(rng, leaf_count, column_count, thresholds, is_chain, is_linear):
    children, node_count = _make_tree_structure(rng, leaf_count, is_chain), leaf_count - 1
    leaf_counts, internal_counts = rng.integers(1, 1000, leaf_count), np.zeros(node_count, int)
    for node in reversed(range(node_count)):
        internal_counts[node] = sum(
            leaf_counts[~child] if child < 0 else internal_counts[child] for child in children[node]
        )
    features = (
        rng.permutation(column_count)[:node_count]
        if is_chain and column_count >= node_count
        else rng.integers(0, column_count, node_count)
    )
    is_categorical = (features % 4 == 1) & (rng.random(node_count) < 0.9)
    category_bitsets = [rng.integers(0, 2**32, rng.choice([1, 2, 40])) for _ in range(is_categorical.sum())]
    fields = {
        "num_leaves": [leaf_count],
        "num_cat": [len(category_bitsets)],
        "split_feature": features,
        "split_gain": np.ones(node_count),
        "threshold": np.where(is_categorical, np.cumsum(is_categorical) - 1, rng.choice(thresholds, node_count)),
        "decision_type": np.where(is_categorical, 1, 2 * rng.integers(0, 2, node_count))
        + 4 * rng.integers(0, 3, node_count),
        "left_child": children[:, 0],
        "right_child": children[:, 1],
        "leaf_value": rng.normal(size=leaf_count),
        "leaf_weight": leaf_counts,
        "leaf_count": leaf_counts,
        "internal_value": np.zeros(node_count),
        "internal_weight": internal_counts,
        "internal_count": internal_counts,
    }
    if category_bitsets:
        fields |= {
            "cat_boundaries": np.cumsum([0, *map(len, category_bitsets)]),
            "cat_threshold": np.concatenate(category_bitsets),
        }
    if is_linear:
        leaf_feature_counts = rng.integers(0, 3, leaf_count)
        fields |= {"is_linear": [1], "leaf_const": rng.normal(size=leaf_count), "num_features": leaf_feature_counts}
        fields |= {
            "leaf_features": rng.integers(0, column_count, leaf_feature_counts.sum()),
            "leaf_coeff": rng.normal(size=leaf_feature_counts.sum()),
        }
    return "".join(f"{key}={' '.join(map(repr, np.asarray(values).tolist()))}\n" for key, values in fields.items())


def make_model_text(rng, column_count, leaf_counts, iteration_count, class_count=1, is_chain=False, is_linear=False):
    """Return the model text and the array from which its thresholds are sampled."""
    thresholds = np.r_[EDGE_VALUES, rng.normal(size=rng.choice([3, 2000]))]
    objective = "binary sigmoid:1" if class_count == 1 else f"multiclass num_class:{class_count}"
    trees = [
        f"Tree={i}\n"
        f"{_make_tree_text(rng, int(rng.choice(leaf_counts)), column_count, thresholds, is_chain, is_linear)}"
        "shrinkage=1\n\n\n"
        for i in range(iteration_count * class_count)
    ]
    header = f"""tree
version=v4
num_class={class_count}
num_tree_per_iteration={class_count}
label_index=0
max_feature_idx={column_count - 1}
objective={objective}
feature_names={" ".join(f"Column_{i}" for i in range(column_count))}
feature_infos={" ".join(["none"] * column_count)}
tree_sizes={" ".join(str(len(tree)) for tree in trees)}

"""
    return header + "".join(trees) + "end of trees\n\npandas_categorical:null\n", thresholds


def make_rows(rng, row_count, column_count, thresholds):
    boundary_values = np.r_[EDGE_VALUES, rng.choice(thresholds, 40)]
    candidate_values = np.r_[
        boundary_values,
        np.nextafter(boundary_values, 9),
        np.nextafter(boundary_values, -9),
        [np.nan, 0] * 15,
        np.inf,
        -np.inf,
        -0.5,
        3e9,
    ]
    X = np.where(
        rng.random((row_count, column_count)) < 0.5,
        rng.choice(candidate_values, (row_count, column_count)),
        rng.normal(size=(row_count, column_count)),
    )
    categories = rng.integers(0, rng.choice([40, 1400]), X[:, 1::4].shape) + rng.choice([0, 0.5], X[:, 1::4].shape)
    X[:, 1::4] = np.where(rng.random(categories.shape) < 0.8, categories, X[:, 1::4])
    return X
