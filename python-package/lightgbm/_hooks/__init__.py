"""Functions that the patched LightGBM modules call.

Those modules import this package, so it accesses them only at call time, as attributes of `lightgbm`.
"""

from . import (
    columns,
    datasets,
    distributed,
    estimators,
    fields,
    inputs,
    library,
    models,
    parameters,
    prediction,
    schema,
    tables,
    training,
)

__all__ = [
    "columns",
    "datasets",
    "distributed",
    "estimators",
    "fields",
    "inputs",
    "library",
    "models",
    "parameters",
    "prediction",
    "schema",
    "tables",
    "training",
]
