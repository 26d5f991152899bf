# SPDX-License-Identifier: GPL-3.0-or-later
cmake_minimum_required(VERSION 3.25)
project(Cairn VERSION 0.2.0 DESCRIPTION "A browser and manager for machine-learning checkpoints" LANGUAGES C CXX)

option(CAIRN_GUI "Build the window as well as cairnctl" ON)
option(CAIRN_TESTS "Build the tests, which need Qt Test" ${CAIRN_GUI})
option(CAIRN_WERROR "Treat compiler warnings as errors" OFF)
set(CAIRN_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

include(cmake/Build.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Torch.cmake)

foreach(layer base api/values api codec formats metrics policy catalog engine analysis journal operations batch
              service remote cli)
    add_subdirectory(src/${layer})
endforeach()
if(CAIRN_GUI)
    add_subdirectory(src/app)
endif()
add_subdirectory(packaging)
if(CAIRN_TESTS OR CAIRN_SANITIZE MATCHES fuzzer)
    add_subdirectory(tests/fuzz)
endif()
if(CAIRN_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
