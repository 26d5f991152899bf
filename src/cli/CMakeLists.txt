# SPDX-License-Identifier: GPL-3.0-or-later
add_library(cairn_cli STATIC analysing.cpp annotating.cpp changing.cpp commandline.cpp console.cpp deriving.cpp
    plans.cpp reading.cpp streaming.cpp table.cpp watching.cpp)
target_include_directories(cairn_cli PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(cairn_cli PUBLIC cairn_workspace PRIVATE CLI11::CLI11)

add_executable(cairnctl main.cpp)
target_link_libraries(cairnctl PRIVATE cairn_cli)
add_dependencies(cairnctl cairn_hdf5 cairn_torch)

configure_file(${PROJECT_SOURCE_DIR}/tools/cairn-unpack.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/cairn-unpack COPYONLY)
