"""Low-overhead prediction calls into the C library."""

import ctypes
import functools
import inspect
import signal
from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np
from lightgbm.libpath import _LIB

from . import library
from .tables import StridedColumns

_C_API_DTYPES = {np.dtype(np.float32): 0, np.dtype(np.float64): 1}  # C_API_DTYPE_FLOAT32, C_API_DTYPE_FLOAT64
_ByteBuffer: Any = ctypes.c_char * 0
_INTERRUPTED_MESSAGE = "The prediction was interrupted"
_MAX_INT32 = 2**31 - 1

# Consumes a pending SIGINT without running bytecode, so no signal handler runs while the C library uses the model. It
# is never freed, since a daemon thread may predict during interpreter shutdown.
_consume_pending_interrupt = ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.pythonapi.PyOS_InterruptOccurred)
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_consume_pending_interrupt))
_LIB.LGBM_EmaFsSetInterruptCallback(_consume_pending_interrupt)


def interruptible[**P, T](predict: Callable[P, T]) -> Callable[P, T]:
    """Run the handler of a SIGINT that ended a prediction. If the handler returns, predict again."""

    @functools.wraps(predict)
    def predict_until_complete(*args: P.args, **kwargs: P.kwargs) -> T:
        while True:
            try:
                return predict(*args, **kwargs)
            except lightgbm.basic.LightGBMError as error:
                if str(error) != _INTERRUPTED_MESSAGE:
                    raise
            if callable(handler := signal.getsignal(signal.SIGINT)):
                handler(signal.SIGINT, inspect.currentframe())

    return predict_until_complete


def resolve_iteration_range(predictor: Any, start_iteration: int, num_iteration: int) -> tuple[int, int]:
    """Return a bounded iteration range, so that a concurrent update cannot overflow the buffer of leaf indices."""
    available_count = predictor.current_iteration() - max(start_iteration, 0)
    if available_count <= 0:
        return _MAX_INT32, 1
    return start_iteration, min(num_iteration, available_count) if num_iteration > 0 else available_count


def supports_fast_path(data: Any) -> bool:
    """Return whether `predict_matrix` accepts `data`."""
    return (
        type(data) is np.ndarray
        and data.ndim == 2
        and data.dtype in _C_API_DTYPES
        and data.flags.c_contiguous
        and data.flags.aligned
        and 0 < data.size < 2**31
    )


@interruptible
def predict_matrix(
    handle: Any,
    class_count: int,
    data: np.ndarray,
    start_iteration: int,
    iteration_count: int,
    raw_score: bool,
    parameters: dict[str, Any],
) -> np.ndarray:
    """Python overhead dominates single-row prediction, so this makes one C call and creates few objects."""
    basic, (row_count, column_count) = lightgbm.basic, data.shape
    out = np.empty(row_count if class_count == 1 else (row_count, class_count))
    parameter_string = basic._param_dict_to_str(parameters).encode() if parameters else b""
    try:
        values = _ByteBuffer.from_buffer(data)  # faster than data.ctypes
    except TypeError:  # a read-only array
        values = ctypes.c_void_p(data.ctypes.data)
    matrix_arguments = (values, _C_API_DTYPES[data.dtype], row_count, column_count, 1)
    predict_arguments = (
        1 if raw_score else 0,
        ctypes.c_int(start_iteration),
        ctypes.c_int(iteration_count),
        parameter_string,
    )
    output_length = ctypes.byref(ctypes.c_int64())
    basic._safe_call(
        basic._LIB.LGBM_BoosterPredictForMat(
            handle, *matrix_arguments, *predict_arguments, output_length, _ByteBuffer.from_buffer(out)
        )
    )
    return out


def predict_columns(
    handle: Any, columns: StridedColumns, predict_type: int, start_iteration: int, iteration_count: int, parameters: str
) -> np.ndarray:
    predict_arguments = (predict_type, ctypes.c_int(start_iteration), ctypes.c_int(iteration_count))
    output_length = ctypes.c_int64()
    library.call_function(
        "LGBM_BoosterCalcNumPredict", handle, columns.row_count, *predict_arguments, ctypes.byref(output_length)
    )
    out = np.empty(output_length.value)
    output_arguments = (ctypes.byref(output_length), ctypes.c_void_p(out.ctypes.data))
    library.call_function(
        "LGBM_EmaFsPredictForColumns",
        handle,
        *columns.get_arguments(),
        *predict_arguments,
        parameters,
        *output_arguments,
    )
    return out[: output_length.value]
