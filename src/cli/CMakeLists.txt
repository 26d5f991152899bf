# SPDX-License-Identifier: GPL-3.0-or-later
add_executable(cairnctl annotating.cpp changing.cpp commandline.cpp console.cpp deriving.cpp main.cpp plans.cpp
    reading.cpp streaming.cpp table.cpp watching.cpp)
target_include_directories(cairnctl PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(cairnctl PRIVATE cairn_workspace CLI11::CLI11)
add_dependencies(cairnctl cairn_torch)

configure_file(${PROJECT_SOURCE_DIR}/tools/cairn-unpack.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/cairn-unpack COPYONLY)
install(TARGETS cairnctl)
install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/cairn-unpack TYPE BIN)
install(FILES ${PROJECT_SOURCE_DIR}/docs/pack-format.md TYPE DOC)
