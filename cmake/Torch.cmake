# SPDX-License-Identifier: GPL-3.0-or-later
# Defines cairn_libtorch, for the LibTorch in CAIRN_TORCH or else the system's. LibTorch's own CMake package is not
# used: in a CUDA build it demands the CUDA toolkit, and Cairn compiles nothing for a GPU.
set(CAIRN_TORCH "" CACHE PATH "An unpacked LibTorch, or the folder of Python's torch package; empty for the system's")
option(CAIRN_WITH_TORCH "Build the LibTorch engine as well as the built-in one" ON)
if(NOT CAIRN_WITH_TORCH)
    return()
endif()

if(CAIRN_TORCH)
    # conda-forge keeps the headers with those of the whole environment.
    set(places HINTS ${CAIRN_TORCH}/include ${CAIRN_TORCH}/../../../../include ${CAIRN_TORCH}/lib NO_DEFAULT_PATH)
endif()
find_path(torch_headers ATen/core/Tensor.h ${places} NO_CACHE)
foreach(name torch torch_cpu c10)
    find_library(${name}_file ${name} ${places} NO_CACHE)
    if(NOT torch_headers OR NOT ${name}_file)
        message(FATAL_ERROR "No LibTorch was found ('${CAIRN_TORCH}' is CAIRN_TORCH). It needs include/ATen and "
            "lib/lib${name}.so. Choose one with `scripts/build --torch python`, `--torch DIR` or `--torch system`, "
                            "or do without by `--torch none`.")
    endif()
    # conda-forge puts links here, and the libraries find their own neighbours only from where they really are.
    file(REAL_PATH ${${name}_file} ${name}_file)
endforeach()

add_library(cairn_libtorch INTERFACE)
target_include_directories(cairn_libtorch SYSTEM INTERFACE ${torch_headers} ${torch_headers}/torch/csrc/api/include)
target_link_libraries(cairn_libtorch INTERFACE ${torch_file} ${torch_cpu_file} ${c10_file})
# A CUDA build registers its device merely by being loaded, so no library may be dropped as unused.
target_link_options(cairn_libtorch INTERFACE LINKER:--no-as-needed)

# Wheels before PyTorch 2.7 have the std::string of before C++11, which shows in the names that they export.
file(STRINGS ${c10_file} new_strings REGEX "^_ZN3c10.*__cxx11" LIMIT_COUNT 1)
if(NOT new_strings)
    target_compile_definitions(cairn_libtorch INTERFACE _GLIBCXX_USE_CXX11_ABI=0)
endif()

# A conda build brings a newer libstdc++, and a process keeps the first that it loads. So the programs must find that
# one, but no other library of conda's.
set(runtime ${PROJECT_BINARY_DIR}/lib/cairn/runtime)
file(REMOVE_RECURSE ${runtime})
execute_process(COMMAND ldd ${c10_file} OUTPUT_VARIABLE needs ERROR_QUIET)
if(needs MATCHES "libstdc\\+\\+\\.so\\.6 => (/[^\n]*) \\(")
    set(own_runtime ${CMAKE_MATCH_1})
    if(NOT own_runtime MATCHES "^(/usr)?/lib")
        file(MAKE_DIRECTORY ${runtime})
        file(CREATE_LINK ${own_runtime} ${runtime}/libstdc++.so.6 SYMBOLIC)
        list(PREPEND CMAKE_BUILD_RPATH ${runtime})
        list(PREPEND CMAKE_INSTALL_RPATH $ORIGIN/../lib/cairn/runtime)
        install(DIRECTORY ${runtime} DESTINATION lib/cairn COMPONENT cli)
    endif()
endif()
