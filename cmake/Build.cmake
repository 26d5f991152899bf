# SPDX-License-Identifier: GPL-3.0-or-later
# Compiler settings, and the helper that declares a layer.
include(GNUInstallDirs)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # there are none, and looking for them would end the joining of files
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(CAIRN_CCACHE ccache)
if(CAIRN_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # With a base folder, a second checkout reuses the objects of the first.
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
        ${CAIRN_CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wnon-virtual-dtor -Woverloaded-virtual
    -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 15)
    # GCC 12 to 14 raise these falsely inside std::string and std::optional once it inlines them.
    add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(CAIRN_WERROR)
    add_compile_options(-Werror)
endif()
if(CAIRN_SANITIZE)
    add_compile_options(-fsanitize=${CAIRN_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_compile_definitions(_GLIBCXX_ASSERTIONS)
    add_link_options(-fsanitize=${CAIRN_SANITIZE})
    # Each instrumented test is some 200 MB, which lld links three times as fast.
    include(CheckLinkerFlag)
    check_linker_flag(CXX -fuse-ld=lld CAIRN_HAS_LLD)
    if(CAIRN_HAS_LLD)
        add_link_options(-fuse-ld=lld)
    endif()
endif()
if(CMAKE_UNITY_BUILD)
    # Compiling the same templates for every file takes most of the time, so all presets but `debug` join the files of
    # a target. Names private to a file must therefore not clash within one. These two warnings come of the joining.
    set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
    add_compile_options(-Wno-shadow "$<$<CXX_COMPILER_ID:GNU>:-Wshadow=local;-Wno-subobject-linkage>")
endif()

# cairn_layer(<name> SOURCES ... [USES <layers>] [PUBLIC <libraries>] [PRIVATE <libraries>])
#
# Makes the library cairn_<name> from the current folder. Its include path holds a link to that folder alone, so
# `#include "other/file.h"` compiles only if `other` is among the layers that it builds on.
function(cairn_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;PUBLIC;PRIVATE")
    set(view ${PROJECT_BINARY_DIR}/layers/${name}/src)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
    cmake_path(GET folder PARENT_PATH above)
    file(MAKE_DIRECTORY ${view}/${above})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${folder} SYMBOLIC)
    list(TRANSFORM arg_USES PREPEND cairn_)
    add_library(cairn_${name} STATIC ${arg_SOURCES})
    target_include_directories(cairn_${name} PUBLIC ${view})
    target_link_libraries(cairn_${name} PUBLIC ${arg_USES} ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()
