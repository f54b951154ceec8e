"""Wrappers for calling the C API."""

import ctypes
import os
from typing import Any

import lightgbm


def call_function(name: str, *args: Any) -> None:
    """Call the C API function `name`. String arguments are encoded as UTF-8."""
    encoded = (arg.encode() if isinstance(arg, str) else arg for arg in args)
    lightgbm.basic._safe_call(getattr(lightgbm.basic._LIB, name)(*encoded))


def get_string(name: str, *args: Any) -> str:
    """Call a C API function whose last argument is an output string, and return that string."""
    result = ctypes.c_char_p()
    call_function(name, *args, ctypes.byref(result))
    return (result.value or b"").decode()


def update_vector_width() -> None:
    """Pass EMA_FS_VECTOR_BITS to the C library, which cannot call getenv safely while other threads run."""
    call_function("LGBM_EmaFsSetMaxVectorBits", os.environ.get("EMA_FS_VECTOR_BITS", ""))
