# What a wheel holds besides the Python files: the extension, the tool and the private folder.
set_target_properties(ptxlab_python PROPERTIES INSTALL_RPATH $ORIGIN/lib)
set_target_properties(ptxlab_tool PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
set(private ${private_targets})
list(REMOVE_ITEM private ptxlab_line_info)
set_property(TARGET ${private} PROPERTY INSTALL_RPATH $ORIGIN/..)
if(TARGET ptxlab_cudart)
  set_property(TARGET ptxlab_cudart APPEND PROPERTY INSTALL_RPATH $ORIGIN)
endif()

# A wheel cannot hold links, and a copy of the CPU device under the driver's name would be a second
# device. So this libcuda.so.1 is empty, and only needs the real library.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(ptxlab_driver_name MODULE ${PROJECT_BINARY_DIR}/empty.cpp)
target_link_libraries(ptxlab_driver_name PRIVATE ptxlab_cpu)
target_link_options(ptxlab_driver_name PRIVATE LINKER:--no-as-needed)
set_target_properties(ptxlab_driver_name PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 INSTALL_RPATH $ORIGIN)

install(TARGETS ptxlab_python DESTINATION ptxlab)
install(TARGETS ptxlab_tool DESTINATION ptxlab/bin)
install(TARGETS ${private_targets} ptxlab_driver_name
        RUNTIME DESTINATION ptxlab/lib/ptxlab LIBRARY DESTINATION ptxlab/lib/ptxlab)
# The linker needs the symbols themselves.
install(CODE "file(RENAME \"\${CMAKE_INSTALL_PREFIX}/ptxlab/lib/ptxlab/libptxlab_cpu.so\"
                          \"\${CMAKE_INSTALL_PREFIX}/ptxlab/lib/ptxlab/libcuda.so\")")
install(FILES tools/exec/python/sitecustomize.py DESTINATION ptxlab/lib/ptxlab/python)

# Of the libraries that it needs, a plain Debian or Ubuntu lacks only this one.
get_target_property(fmt_kind fmt::fmt TYPE)
if(fmt_kind STREQUAL SHARED_LIBRARY)
  install(FILES $<TARGET_FILE:fmt::fmt> DESTINATION ptxlab/lib RENAME $<TARGET_SONAME_FILE_NAME:fmt::fmt>)
endif()
install(DIRECTORY samples/notebooks DESTINATION ptxlab)
