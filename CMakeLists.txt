cmake_minimum_required(VERSION 3.28)
project(ema_fs LANGUAGES C CXX)

set(EMA_FS_LIGHTGBM_ARCHIVE "" CACHE FILEPATH "A local copy of the pinned LightGBM release, for offline builds")
option(EMA_FS_TESTING "Treat warnings in the ema_fs sources as errors, and build the ema_fs_native test module" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(UPSTREAM_DIR "${PROJECT_SOURCE_DIR}/LightGBM/source")
set(EMA_FS_SRC_DIR "${PROJECT_SOURCE_DIR}/ema_fs_patch/src")

# Fetch and patch LightGBM.
find_package(Python REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND "${Python_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/ema_fs_patch/tools/unpack.py" ${EMA_FS_LIGHTGBM_ARCHIVE}
  COMMAND_ERROR_IS_FATAL ANY)
file(GLOB_RECURSE patch_files "${PROJECT_SOURCE_DIR}/ema_fs_patch/patches/*")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${patch_files} LightGBM/pin.txt ema_fs_patch/replaced.txt)

if(MSVC)
  message(FATAL_ERROR "The kernels need the vector extensions of GCC or Clang. On Windows, build with MinGW-w64.")
endif()

# ema_fs loads OpenCL at run time. USE_GPU is then set to OFF, because upstream would otherwise link OpenCL and Boost.
option(USE_GPU "Allow device_type=gpu" ON)
if(NOT USE_GPU)
  set_source_files_properties("${EMA_FS_SRC_DIR}/ema_fs/tree/gpu/api.cpp" PROPERTIES COMPILE_DEFINITIONS EMA_FS_WITHOUT_OPENCL)
endif()
set(USE_GPU OFF)
# Make the OpenMP target that upstream's find_package imports (also from Homebrew) visible in this directory.
set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON)
if(MINGW)
  # Windows does not ship GCC's runtime libraries, and GCC cannot align the stack for AVX vectors there.
  add_link_options(-static)
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wa,-muse-unaligned-vector-move>)
endif()

# A fused multiply-add rounds differently, and models must not depend on the CPU's vector width.
add_compile_options(-ffp-contract=off)
# Semantic interposition would prevent inlining of the library's exported functions.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-fno-semantic-interposition)
endif()
include_directories("${EMA_FS_SRC_DIR}")
include_directories(SYSTEM "${UPSTREAM_DIR}/src")
set(INSTALL_HEADERS OFF)
add_subdirectory("${UPSTREAM_DIR}" upstream EXCLUDE_FROM_ALL)
# Upstream would write these targets to its source tree, where the executable's name collides with the Python package.
set_target_properties(lightgbm _lightgbm PROPERTIES
  EXCLUDE_FROM_ALL OFF
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
  ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

# Exclude the source files that replaced.txt lists in full. Upstream's CUDA learner depends on some of them.
get_target_property(upstream_sources lightgbm_objs SOURCES)
file(STRINGS ema_fs_patch/replaced.txt replaced_sources REGEX "^[^#:]+\\.cpp$")
if(USE_CUDA)
  list(FILTER replaced_sources EXCLUDE REGEX "serial_tree_learner|feature_histogram|gradient_discretizer")
endif()
list(REMOVE_ITEM upstream_sources ${replaced_sources})
set_target_properties(lightgbm_objs PROPERTIES SOURCES "${upstream_sources}")

# Compile with upstream's definitions and include directories. SYSTEM suppresses warnings in upstream's headers.
get_directory_property(upstream_includes DIRECTORY "${UPSTREAM_DIR}" INCLUDE_DIRECTORIES)
get_directory_property(upstream_definitions DIRECTORY "${UPSTREAM_DIR}" COMPILE_DEFINITIONS)
list(REMOVE_ITEM upstream_includes "${EMA_FS_SRC_DIR}")
function(add_ema_fs_object_library target)
  add_library(${target} OBJECT ${ARGN})
  target_include_directories(${target} SYSTEM PRIVATE ${upstream_includes})
  target_compile_definitions(${target} PRIVATE ${upstream_definitions})
  target_compile_options(${target} PRIVATE -O3 -Wall -Wextra -Wno-unknown-pragmas $<$<BOOL:${EMA_FS_TESTING}>:-Werror>)
  target_link_libraries(${target} PRIVATE $<$<BOOL:${USE_OPENMP}>:$<COMPILE_ONLY:OpenMP::OpenMP_CXX>> ${CMAKE_DL_LIBS})
  target_link_libraries(_lightgbm PRIVATE ${target})
  if(NOT target STREQUAL "ema_fs_c_api")
    target_link_libraries(lightgbm PRIVATE ${target})
  endif()
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${EMA_FS_SRC_DIR}/*.cpp")
set(kernel_source "${EMA_FS_SRC_DIR}/ema_fs/kernels/kernels.cpp")
file(GLOB c_api_sources CONFIGURE_DEPENDS "${EMA_FS_SRC_DIR}/ema_fs/c_api/*.cpp")
list(REMOVE_ITEM sources "${kernel_source}" ${c_api_sources})
add_ema_fs_object_library(ema_fs ${sources})
add_ema_fs_object_library(ema_fs_c_api ${c_api_sources})
target_include_directories(ema_fs_c_api SYSTEM PRIVATE $<TARGET_PROPERTY:nanoarrow_static,INTERFACE_INCLUDE_DIRECTORIES>)

# The kernels are built once for each vector width, and dispatched at run time.
function(add_kernel_library vector_bits)
  add_ema_fs_object_library(ema_fs_kernels${vector_bits} "${kernel_source}")
  target_compile_definitions(ema_fs_kernels${vector_bits}
    PRIVATE EMA_FS_VECTOR_BITS=${vector_bits} EMA_FS_KERNELS=kKernels${vector_bits})
  if(CMAKE_OSX_ARCHITECTURES MATCHES ";")
    list(TRANSFORM ARGN PREPEND "SHELL:-Xarch_x86_64 ")
  endif()
  target_compile_options(ema_fs_kernels${vector_bits} PRIVATE ${ARGN})
endfunction()
add_kernel_library(128)
if(CMAKE_OSX_ARCHITECTURES MATCHES "x86_64" OR (NOT CMAKE_OSX_ARCHITECTURES AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64"))
  add_kernel_library(256 -mavx2)
  add_kernel_library(512 -mavx512f -mavx512dq -mavx512vl -mavx512bw)
endif()

# Install rules for the wheel.
if(SKBUILD)
  file(WRITE "${PROJECT_BINARY_DIR}/VERSION.txt" "${SKBUILD_PROJECT_VERSION_FULL}\n")
  install(TARGETS _lightgbm LIBRARY DESTINATION lightgbm/lib RUNTIME DESTINATION lightgbm/lib
          ARCHIVE DESTINATION lightgbm/lib EXCLUDE_FROM_ALL)
  install(TARGETS lightgbm RUNTIME DESTINATION "${SKBUILD_SCRIPTS_DIR}")
  install(DIRECTORY "${UPSTREAM_DIR}/lightgbm" python-package/lightgbm DESTINATION .
          FILES_MATCHING PATTERN "*.py" PATTERN "py.typed" PATTERN "__pycache__" EXCLUDE)
  install(FILES "${PROJECT_BINARY_DIR}/VERSION.txt" DESTINATION lightgbm)
  file(GLOB license_files RELATIVE "${UPSTREAM_DIR}" "${UPSTREAM_DIR}/LICENSE" "${UPSTREAM_DIR}/external_libs/*/LICENSE*"
       "${UPSTREAM_DIR}/external_libs/*/NOTICE*")
  foreach(license_file IN LISTS license_files)
    cmake_path(GET license_file PARENT_PATH license_directory)
    install(FILES "${UPSTREAM_DIR}/${license_file}"
            DESTINATION "${SKBUILD_METADATA_DIR}/licenses/LightGBM/${license_directory}")
  endforeach()
endif()

if(EMA_FS_TESTING)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS tests/native/*bindings.cpp)
  pybind11_add_module(ema_fs_native NO_EXTRAS ${binding_sources})
  target_compile_definitions(ema_fs_native PRIVATE ${upstream_definitions})
  target_compile_options(ema_fs_native PRIVATE -O0 -Wall -Wextra -Wno-unknown-pragmas -Werror)
  target_include_directories(ema_fs_native SYSTEM PRIVATE ${upstream_includes})
  target_link_libraries(ema_fs_native PRIVATE _lightgbm $<$<BOOL:${USE_OPENMP}>:OpenMP::OpenMP_CXX>)
  set_target_properties(ema_fs_native PROPERTIES INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/lightgbm/lib")
  install(TARGETS ema_fs_native LIBRARY DESTINATION .)
endif()
