# The Python package. In a build folder it is python/ptxlab; pip builds it through pyproject.toml.
if(NOT SKBUILD AND NOT Python_EXECUTABLE)
  find_program(Python_EXECUTABLE python3)
endif()
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  find_package(nanobind CONFIG QUIET HINTS ${PROJECT_BINARY_DIR}/python-packages/nanobind/cmake)
endif()
if(NOT nanobind_FOUND OR PTXLAB_SANITIZE)
  if(SKBUILD)
    message(FATAL_ERROR "The Python package needs Python's headers (python3-dev) and nanobind.")
  endif()
  message(STATUS "Building without the Python package: it needs python3-dev and nanobind")
  return()
endif()

nanobind_add_module(ptxlab_python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN ptxlab
  commands.cpp editor.cpp module.cpp programs.cpp snapshot.cpp sweeps.cpp)
# Only a launch's own path is worth optimising.
add_library(ptxlab_python_launch OBJECT
  launch/arguments.cpp launch/arrays.cpp launch/launcher.cpp launch/program.cpp launch/waiting.cpp)
target_link_libraries(ptxlab_python_launch PRIVATE nanobind-static ptxlab_render fmt::fmt)
target_compile_definitions(ptxlab_python_launch PRIVATE NB_DOMAIN=ptxlab)
target_compile_options(ptxlab_python PRIVATE -O0)
# nanobind's own sources are not written for this project's warnings.
target_compile_options(nanobind-static PRIVATE -w)
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
ptxlab_unite(ptxlab_python)
ptxlab_unite(ptxlab_python_launch)
target_link_libraries(ptxlab_python PRIVATE ptxlab_python_launch ptxlab_render fmt::fmt Threads::Threads)
target_compile_definitions(ptxlab_python PRIVATE PTXLAB_VERSION="${PROJECT_VERSION}")
target_link_options(ptxlab_python PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(ptxlab_python ptxlab_tool)

set(package ${PROJECT_BINARY_DIR}/python/ptxlab)
set_target_properties(ptxlab_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} BUILD_RPATH ${PROJECT_BINARY_DIR}/lib)
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin ${package}/bin SYMBOLIC)
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ptxlab ptxlab/*.py* ptxlab/py.typed)
foreach(file IN LISTS files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ptxlab/${file} ${package}/${file} SYMBOLIC)
endforeach()
