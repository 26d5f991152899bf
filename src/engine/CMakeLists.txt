# SPDX-License-Identifier: GPL-3.0-or-later
# The interface and its loader are an ordinary layer. LibTorch itself is linked only into the module.
cairn_layer(engine SOURCES loader.cpp USES base formats PRIVATE ${CMAKE_DL_LIBS})

find_package(Torch REQUIRED)
add_library(cairn_torch MODULE torchengine.cpp)
target_link_libraries(cairn_torch PRIVATE cairn_engine ${TORCH_LIBRARIES})
target_include_directories(cairn_torch SYSTEM PRIVATE ${TORCH_INCLUDE_DIRS})
# A CUDA build registers its device merely by being loaded, so no library may be dropped as unused.
target_link_options(cairn_torch PRIVATE LINKER:--no-as-needed LINKER:--exclude-libs,ALL)
set_target_properties(cairn_torch PROPERTIES
    PREFIX ""
    OUTPUT_NAME engine
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/cairn
    CXX_VISIBILITY_PRESET hidden
    INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS cairn_torch LIBRARY DESTINATION lib/cairn)
