cmake_minimum_required(VERSION 3.25)
if(NOT TARGET isakit_settings)
  # Built alone, as by pip, the kernels take isakit from the folder above.
  project(isakit_kernels LANGUAGES C CXX)
  set(ISAKIT_BUILD_KERNELS OFF)
  add_subdirectory(.. isakit EXCLUDE_FROM_ALL)
endif()

# Only Highway's headers are used, since its library is slow to load.
find_path(ISAKIT_HIGHWAY_INCLUDE_DIR hwy/highway.h)
if(NOT ISAKIT_HIGHWAY_INCLUDE_DIR)
  message(FATAL_ERROR "The kernels need Highway's headers. Install libhwy-dev, set "
          "ISAKIT_HIGHWAY_INCLUDE_DIR, or leave the kernels out with -DISAKIT_BUILD_KERNELS=OFF.")
endif()

set(simd_sources
  common/copy_simd.cpp common/machine_simd.cpp conv/across_channels_simd.cpp
  conv/depthwise_simd.cpp conv/filter_panels_simd.cpp conv/tap_by_tap_simd.cpp conv/window_simd.cpp
  conv/winograd_simd.cpp matmul/panel_simd.cpp matmul/thin_simd.cpp prelu/prelu_simd.cpp
  spectrogram/frames_simd.cpp transpose/transpose_simd.cpp)
add_library(isakit_kernels STATIC ${simd_sources}
  common/arguments.cpp common/machine.cpp common/scratch.cpp common/threads.cpp
  conv/across_channels.cpp conv/across_filters.cpp conv/conv2d.cpp conv/depthwise.cpp
  conv/direct.cpp conv/filter_panels.cpp conv/geometry.cpp conv/jit.cpp conv/plain.cpp
  conv/pointwise.cpp conv/stencil.cpp conv/tap_by_tap.cpp conv/window.cpp conv/winograd.cpp
  matmul/block.cpp matmul/by_panels.cpp matmul/matmul.cpp matmul/product.cpp
  prelu/prelu.cpp spectrogram/plan.cpp spectrogram/spectrogram.cpp transpose/transpose.cpp)
add_library(isakit::kernels ALIAS isakit_kernels)
isakit_dispatch(isakit_kernels SOURCES ${simd_sources})

find_package(Threads REQUIRED)
set_target_properties(isakit_kernels PROPERTIES EXPORT_NAME kernels POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_sources(isakit_kernels PUBLIC FILE_SET HEADERS BASE_DIRS include FILES include/isakit/kernels.hpp)
target_include_directories(isakit_kernels SYSTEM PRIVATE "${ISAKIT_HIGHWAY_INCLUDE_DIR}")
target_compile_features(isakit_kernels PUBLIC cxx_std_17)
# The loops are unrolled by hand, so -O3 would only make them larger.
target_compile_options(isakit_kernels PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O2>)
target_link_libraries(isakit_kernels PRIVATE $<BUILD_INTERFACE:isakit_settings> Threads::Threads)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  find_path(ISAKIT_XBYAK_INCLUDE_DIR xbyak/xbyak.h)
  if(ISAKIT_XBYAK_INCLUDE_DIR)
    target_include_directories(isakit_kernels SYSTEM PRIVATE "${ISAKIT_XBYAK_INCLUDE_DIR}")
    target_compile_definitions(isakit_kernels PRIVATE ISAKIT_HAVE_XBYAK)
  else()
    message(WARNING "xbyak (libxbyak-dev) was not found, so conv2d will have no JIT.")
  endif()
  find_package(CpuFeatures QUIET)
  if(CpuFeatures_FOUND)
    target_link_libraries(isakit_kernels PRIVATE CpuFeatures::cpu_features)
    target_compile_definitions(isakit_kernels PRIVATE ISAKIT_HAVE_CPU_FEATURES)
  else()
    message(WARNING "cpu_features (libcpu-features-dev) was not found, so the kernels will assume "
            "the sizes of the caches.")
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL AND SKBUILD_PROJECT_NAME STREQUAL "isakit_kernels")
  add_subdirectory(python)
endif()

if(ISAKIT_INSTALL)
  set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/isakit")
  configure_file(isakit-kernels.cmake.in isakit-kernels.cmake @ONLY)
  install(TARGETS isakit_kernels EXPORT isakit-kernels-targets FILE_SET HEADERS)
  install(EXPORT isakit-kernels-targets NAMESPACE isakit:: DESTINATION "${package_dir}")
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/isakit-kernels.cmake" DESTINATION "${package_dir}")
endif()
