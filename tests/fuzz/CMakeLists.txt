# SPDX-License-Identifier: GPL-3.0-or-later
add_library(cairn_fuzz_targets STATIC targets.cpp)
target_include_directories(cairn_fuzz_targets PUBLIC ..)
target_link_libraries(cairn_fuzz_targets PRIVATE cairn_api cairn_operations)
add_dependencies(cairn_fuzz_targets cairn_hdf5)

# Every build compiles the entry point, so that it cannot rot; only the fuzz preset links it.
add_library(cairn_fuzz_main OBJECT main.cpp)
target_link_libraries(cairn_fuzz_main PUBLIC cairn_fuzz_targets)
if(CAIRN_SANITIZE MATCHES fuzzer)
    add_executable(cairn_fuzz)
    target_link_libraries(cairn_fuzz PRIVATE cairn_fuzz_main)
    target_link_options(cairn_fuzz PRIVATE -fsanitize=fuzzer)
endif()
