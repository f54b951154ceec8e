// The test-only module ema_fs_native, through which pytest calls single components of the library.
#ifndef EMA_FS_TESTS_NATIVE_BINDINGS_H_
#define EMA_FS_TESTS_NATIVE_BINDINGS_H_

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace LightGBM::ema_fs {

namespace py = pybind11;
using pybind11::literals::operator""_a;

template <typename T>
using Array = py::array_t<T, py::array::c_style>;

void BindKernels(py::module_ module);
void BindPolicy(py::module_ module);
void BindTreeComponents(py::module_ module);

}  // namespace LightGBM::ema_fs

#endif  // EMA_FS_TESTS_NATIVE_BINDINGS_H_
