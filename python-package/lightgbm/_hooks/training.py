"""Parameter handling for `train` and `cv`."""

import os
from typing import Any

import lightgbm


def remove_missing_file_params(params: dict[str, Any], predictor: Any) -> None:
    """Remove a forced splits or forced bins path from `params` if it is that of `init_model` and no longer exists."""
    for name in ("forcedsplits_filename", "forcedbins_filename") if predictor is not None else ():
        aliases = lightgbm.basic._ConfigAliases.get(name)
        model_paths = {str(path) for key, path in predictor.booster.params.items() if key in aliases}
        for key in [key for key in aliases & params.keys() if str(params[key]) in model_paths]:
            if params[key] and not os.path.exists(params[key]):
                lightgbm.basic._log_warning(
                    f"Ignoring {name}={str(params.pop(key))!r} inherited from init_model: file not found."
                )
