# SPDX-License-Identifier: GPL-3.0-or-later
# The calculator and its loader are an ordinary layer. LibTorch itself is linked only into the module.
cairn_layer(engine SOURCES calculator.cpp loader.cpp USES base formats PRIVATE ${CMAKE_DL_LIBS})

# It links no layer, since its ABI may be another.
add_library(cairn_torch MODULE torchengine.cpp ../api/values/dtype.cpp)
target_include_directories(cairn_torch PRIVATE $<TARGET_PROPERTY:cairn_engine,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(cairn_torch PRIVATE cairn_libtorch)
set_target_properties(cairn_torch PROPERTIES
    PREFIX ""
    OUTPUT_NAME engine
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/cairn
    CXX_VISIBILITY_PRESET hidden
    INSTALL_RPATH_USE_LINK_PATH ON)
