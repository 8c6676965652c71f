# The Python package, as it lies in the build folder. Tests that need a GPU or another library skip.
set(pytest -B -m pytest -q -rs -p no:cacheprovider)
set(paths PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_BINARY_DIR}/python-packages)
add_test(NAME python COMMAND ${Python_EXECUTABLE} ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}
         --ignore ${CMAKE_CURRENT_SOURCE_DIR}/slow)
set_tests_properties(python PROPERTIES ENVIRONMENT "${paths};SIMULATED_GPU=$<TARGET_FILE:simulated_gpu>")
add_dependencies(ptxlab_gpu_programs ptxlab_python)

# Builds a wheel, installs it and a git URL in new environments, and runs the notebooks there.
add_test(NAME python_slow COMMAND ${Python_EXECUTABLE} ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/slow)
set_tests_properties(python_slow PROPERTIES ENVIRONMENT "${paths};CUDA_HOME=${PTXLAB_CUDA_ROOT}"
                     LABELS slow TIMEOUT 5400)
