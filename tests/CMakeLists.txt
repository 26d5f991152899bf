# SPDX-License-Identifier: GPL-3.0-or-later
set(CMAKE_AUTOMOC ON)

add_library(cairn_testing STATIC
    support/faultyfilesystem.cpp support/networks.cpp support/testdir.cpp support/testservice.cpp support/torchfile.cpp
    support/trainingrun.cpp)
target_include_directories(cairn_testing PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(cairn_testing PUBLIC cairn_remote cairn_service Qt6::Test)
add_dependencies(cairn_testing cairn_assistants)

set(CAIRN_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that has PyTorch, numpy and zstandard")

# Paths reach the tests through the environment, which keeps their objects the same in every checkout.
set(environment
    CAIRN_SOURCE_DIR=${PROJECT_SOURCE_DIR}
    CAIRN_PYTHON=${CAIRN_PYTHON}
    QT_QPA_PLATFORM=offscreen
    XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/home/cache
    XDG_CONFIG_HOME=${CMAKE_CURRENT_BINARY_DIR}/home/config
    XDG_STATE_HOME=${CMAKE_CURRENT_BINARY_DIR}/home/state
    QTEST_FUNCTION_TIMEOUT=900000
    ASAN_OPTIONS=intercept_tls_get_addr=0 # GCC 12 misjudges the thread storage of a loaded module, and crashes at exit
    LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/lsan.supp:print_suppressions=0
    TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/tsan.supp)
if(CAIRN_SANITIZE)
    list(APPEND environment CAIRN_FAULT_STRIDE=5) # a sanitizer would take ten minutes over every fault
    list(APPEND environment CAIRN_REMOTE_PROGRAM=$<TARGET_FILE:cairnctl>) # it is too large to upload
endif()

# cairn_test_program(<layer>/<name> [libraries]) builds <layer>/tst_<name>.cpp.
function(cairn_test_program path)
    cmake_path(GET path PARENT_PATH layer)
    cmake_path(GET path FILENAME name)
    add_executable(tst_${name} ${layer}/tst_${name}.cpp)
    target_link_libraries(tst_${name} PRIVATE cairn_testing ${ARGN})
    target_compile_options(tst_${name} PRIVATE -O0) # optimising a test takes longer than running it
    set_target_properties(tst_${name} PROPERTIES UNITY_BUILD OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                          QT_TESTCASE_BUILDDIR .) # or else its object would differ in each checkout
endfunction()

# The same, and it is run as it is.
function(cairn_test path)
    cmake_path(GET path FILENAME name)
    cairn_test_program(${path} ${ARGN})
    add_test(NAME ${path} COMMAND tst_${name})
    # The cache lists stores of packs, in which one test could otherwise find the data that another has lost on purpose.
    set_tests_properties(${path} PROPERTIES ENVIRONMENT
                         "${environment};XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/home/cache/${name}")
endfunction()

cairn_test(base/base)
cairn_test(base/locks)
cairn_test(base/posix)
cairn_test(api/json)
cairn_test(api/pipe)
add_dependencies(tst_pipe cairnctl)
cairn_test(codec/codec)
cairn_test(codec/pack)
cairn_test(formats/allowance)
cairn_test(formats/foreign)
cairn_test(formats/formats)
cairn_test(formats/frameworks)
cairn_test(metrics/logs)
cairn_test(metrics/printed)
cairn_test(metrics/text)
cairn_test(policy/policy)
cairn_test(catalog/catalog)
cairn_test(catalog/conventions)
cairn_test(catalog/declared)
cairn_test(catalog/evidence)
cairn_test(catalog/layouts)
cairn_test(catalog/linkedlogs)
cairn_test(catalog/samples)
cairn_test(catalog/saves)
cairn_test(catalog/schemes)
cairn_test(catalog/trackers ${sqlite_LINK_LIBRARIES})
cairn_test(engine/engines)
cairn_test(engine/gpus)
cairn_test(analysis/analysis)
cairn_test(operations/actions)
cairn_test(operations/archiving)
cairn_test(operations/doubts)
cairn_test(operations/interruption)
cairn_test(operations/links)
cairn_test(operations/orphans)
cairn_test(operations/packing)
cairn_test(operations/properties)
cairn_test(operations/restoring)
cairn_test(operations/retention)
cairn_test(operations/roles)
cairn_test(operations/scopes)
cairn_test(operations/shrinking)
cairn_test(operations/sparing)
cairn_test(operations/surroundings)
cairn_test(operations/trainers)
# The longest by far, so two processes share its rows, and they start first.
add_test(NAME operations/interruption-odd COMMAND tst_interruption)
set_tests_properties(operations/interruption-odd PROPERTIES COST 100 ENVIRONMENT
                     "${environment};XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/home/cache/odd;CAIRN_FAULT_HALF=odd")
set_tests_properties(operations/interruption PROPERTIES COST 100 ENVIRONMENT_MODIFICATION CAIRN_FAULT_HALF=set:even)
cairn_test(service/jobs)
cairn_test(service/service)
cairn_test(remote/remote)
cairn_test(fuzz/mutations cairn_fuzz_targets)
cairn_test(cli/cairnctl)
add_dependencies(tst_cairnctl cairnctl)
foreach(name archive completion evaluate faults filesystems hardware reflinks registry shrink slurm ssh unpack)
    add_test(NAME system/${name} COMMAND ${CAIRN_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/system/test_${name}.py)
    set_tests_properties(system/${name} PROPERTIES ENVIRONMENT "${environment};CAIRNCTL=$<TARGET_FILE:cairnctl>")
endforeach()
if(CAIRN_GUI)
    cairn_test(app/models cairn_models)
    add_library(cairn_window_driver STATIC app/windowdriver.cpp)
    target_link_libraries(cairn_window_driver PUBLIC cairn_testing cairn_views)
    cairn_test(app/choosing cairn_window_driver)
    cairn_test(app/freeing cairn_window_driver)
    cairn_test(app/pages cairn_window_driver)
    cairn_test(app/window cairn_window_driver)
    set(beside_servers ${CAIRN_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/system/servers.py)
    foreach(name choosing freeing pages window)
        add_dependencies(tst_${name} cairnctl)
        add_test(NAME app/${name}-piped COMMAND tst_${name})
        set_tests_properties(app/${name}-piped PROPERTIES ENVIRONMENT "${environment};CAIRN_SERVE=$<TARGET_FILE:cairnctl>")
        if(NOT CAIRN_SANITIZE) # app/servers takes the same way under the sanitizers
            add_test(NAME app/${name}-ssh COMMAND ${beside_servers} $<TARGET_FILE:tst_${name}>)
            set_tests_properties(app/${name}-ssh PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 COST 50)
        endif()
    endforeach()
    cairn_test_program(app/servers cairn_window_driver)
    add_dependencies(tst_servers cairnctl)
    add_test(NAME app/servers COMMAND ${beside_servers} --slurm $<TARGET_FILE:tst_servers>)
    set_tests_properties(app/servers PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)

    add_executable(bench_window bench/bench_window.cpp bench/peers.cpp)
    target_link_libraries(bench_window PRIVATE cairn_testing cairn_views QCustomPlotQt6::QCustomPlotQt6)
    set_target_properties(bench_window PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                          QT_TESTCASE_BUILDDIR .)
endif()

# ThreadSanitizer builds and runs only these. Between them they reach every place where Cairn starts a thread.
set(threaded base/base base/locks api/pipe codec/codec codec/pack formats/frameworks catalog/catalog engine/gpus
    analysis/analysis operations/actions operations/archiving operations/packing operations/restoring cli/cairnctl)
if(CAIRN_GUI)
    list(APPEND threaded app/choosing app/models app/pages app/servers app/window)
endif()
set_tests_properties(${threaded} PROPERTIES LABELS threaded)
list(TRANSFORM threaded REPLACE ".*/" tst_)
if(CAIRN_GUI)
    set_tests_properties(app/window-piped PROPERTIES LABELS threaded)
endif()
add_custom_target(threaded_tests DEPENDS ${threaded})
