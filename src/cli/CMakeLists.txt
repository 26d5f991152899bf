# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(cli
    SOURCES analysing.cpp annotating.cpp changing.cpp commandline.cpp console.cpp deriving.cpp documents.cpp
            downloading.cpp evaluating.cpp jobs.cpp grammar.cpp measuring.cpp rules.cpp
            options.cpp plans.cpp program.cpp reading.cpp scanning.cpp streaming.cpp submitting.cpp table.cpp verbs.cpp watching.cpp
    USES api base
    PRIVATE CLI11::CLI11)

# Only main() sees the service and the way to other machines, in order to make them.
add_executable(cairnctl main.cpp)
target_link_libraries(cairnctl PRIVATE cairn_cli cairn_remote cairn_service)
add_dependencies(cairnctl cairn_assistants)

configure_file(${PROJECT_SOURCE_DIR}/tools/cairn-unpack.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/cairn-unpack COPYONLY)
