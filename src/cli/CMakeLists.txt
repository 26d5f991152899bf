# SPDX-License-Identifier: GPL-3.0-or-later
add_executable(cairnctl annotating.cpp changing.cpp commandline.cpp console.cpp main.cpp plans.cpp reading.cpp table.cpp
    streaming.cpp watching.cpp)
target_include_directories(cairnctl PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(cairnctl PRIVATE cairn_workspace CLI11::CLI11)
add_dependencies(cairnctl cairn_torch)
