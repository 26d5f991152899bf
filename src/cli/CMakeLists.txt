# SPDX-License-Identifier: GPL-3.0-or-later
add_executable(cairnctl changing.cpp console.cpp main.cpp reading.cpp table.cpp)
target_include_directories(cairnctl PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(cairnctl PRIVATE cairn_workspace CLI11::CLI11)
add_dependencies(cairnctl cairn_torch)
