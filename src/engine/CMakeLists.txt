# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(engine
    SOURCES builtinengine.cpp calculator.cpp choosing.cpp gpuclient.cpp kernels.cpp loader.cpp
    USES base formats
    PRIVATE ${CMAKE_DL_LIBS})
# Without the last two, a choice between floats would keep a loop from becoming vectors, and sums would differ by CPU.
set_source_files_properties(kernels.cpp PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>;-fno-trapping-math;-ffp-contract=off")

add_executable(cairn_gpu_worker worker/gpumemory.cpp worker/main.cpp)
target_link_libraries(cairn_gpu_worker PRIVATE cairn_engine ${CMAKE_DL_LIBS})
set_target_properties(cairn_gpu_worker PROPERTIES
    OUTPUT_NAME gpu-worker
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/cairn)

# All that the programs load from lib/cairn.
add_custom_target(cairn_assistants)
add_dependencies(cairn_assistants cairn_hdf5 cairn_gpu_worker)

if(NOT TARGET cairn_libtorch)
    file(REMOVE ${PROJECT_BINARY_DIR}/lib/cairn/engine.so)
    return()
endif()

# The only code that links LibTorch. It links no layer, since its ABI may be another.
add_library(cairn_torch MODULE torchengine.cpp ../api/values/dtype.cpp)
target_include_directories(cairn_torch PRIVATE $<TARGET_PROPERTY:cairn_engine,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(cairn_torch PRIVATE cairn_libtorch)
set_target_properties(cairn_torch PROPERTIES
    PREFIX ""
    OUTPUT_NAME engine
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/cairn
    CXX_VISIBILITY_PRESET hidden
    INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(cairn_assistants cairn_torch)
