# SPDX-License-Identifier: GPL-3.0-or-later
cmake_minimum_required(VERSION 3.25)
project(Cairn VERSION 0.1.0 DESCRIPTION "A browser and manager for machine-learning checkpoints" LANGUAGES C CXX)

option(CAIRN_GUI "Build the window as well as cairnctl" ON)
option(CAIRN_TESTS "Build the tests, which need Qt Test" ${CAIRN_GUI})
option(CAIRN_WERROR "Treat compiler warnings as errors" OFF)
set(CAIRN_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

include(cmake/Build.cmake)
include(cmake/Dependencies.cmake)

foreach(layer base codec formats metrics catalog engine analysis actions workspace cli)
    add_subdirectory(src/${layer})
endforeach()
if(CAIRN_GUI)
    add_subdirectory(src/app)
endif()
if(CAIRN_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
