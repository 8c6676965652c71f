cmake_minimum_required(VERSION 3.25)
project(ptxlab VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A toolkit for the CUDA Driver API and PTX, with a CPU device")

option(PTXLAB_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(PTXLAB_BUILD_SAMPLES "Build the samples" ${PROJECT_IS_TOP_LEVEL})
option(PTXLAB_WERROR "Treat compiler warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Settings)
include(Sanitizers)
include(Embed)
include(Parts)
include(CudaToolkit)

# `tools/dev` unpacks here the parts of the toolkit that the machine lacks.
set(PTXLAB_CUDA_EXTRAS ${PROJECT_BINARY_DIR}/cuda/nvidia/cu13)
if(SKBUILD)
  # pip puts NVIDIA's headers in a new folder for each build. They serve unless CUDA_HOME is set.
  find_path(pip_toolkit include/cuda.h PATHS ENV CUDA_HOME ${CMAKE_PREFIX_PATH} PATH_SUFFIXES nvidia/cu13
            NO_DEFAULT_PATH NO_CACHE)
  set(PTXLAB_CUDA_ROOT ${pip_toolkit} CACHE PATH "The CUDA toolkit's folder" FORCE)
endif()
ptxlab_find_toolkit(${PTXLAB_CUDA_EXTRAS})
if(NOT PTXLAB_CUDA_INCLUDE_DIR)
  message(FATAL_ERROR "No toolkit of CUDA 13 or later was found. Set CUDA_HOME or PTXLAB_CUDA_ROOT, "
                      "or let `tools/dev build` get one.")
endif()
add_library(ptxlab_cuda_headers INTERFACE)
target_include_directories(ptxlab_cuda_headers SYSTEM
  INTERFACE $<BUILD_INTERFACE:${PTXLAB_CUDA_INCLUDE_DIR}>)

find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(Threads REQUIRED)

# Targets that generate sources join this one, which the linters build first.
add_custom_target(ptxlab_generated)

add_subdirectory(ptx)
add_subdirectory(runtime)
add_subdirectory(jit)
add_subdirectory(tools)
add_subdirectory(samples/labs)

# All that is loaded or started at run time.
set(private_targets ptxlab_agent ptxlab_cpu ptxlab_line_info ptxlab_worker)
foreach(optional ptxlab_codegen ptxlab_cudart)
  if(TARGET ${optional})
    list(APPEND private_targets ${optional})
  endif()
endforeach()
add_custom_target(ptxlab_private)
add_dependencies(ptxlab_private ${private_targets})

# Everything that a program needs to use ptxlab.
add_library(ptxlab INTERFACE)
add_library(ptxlab::ptxlab ALIAS ptxlab)
target_link_libraries(ptxlab INTERFACE ptxlab_render)
add_dependencies(ptxlab ptxlab_private)
# A program finds the private folder under this one.
target_link_options(ptxlab INTERFACE
  LINKER:-rpath,$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}>$<INSTALL_INTERFACE:$<INSTALL_PREFIX>>/lib)
target_compile_features(ptxlab INTERFACE cxx_std_20)

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(tools/python)
endif()
if(SKBUILD)
  include(Wheel)
elseif(PROJECT_IS_TOP_LEVEL)
  include(Install)
  include(Package)
endif()
if(PTXLAB_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PTXLAB_BUILD_SAMPLES)
  add_subdirectory(samples)
endif()
