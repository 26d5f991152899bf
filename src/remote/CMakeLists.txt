# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(remote
    SOURCES agent.cpp askpass.cpp host.cpp login.cpp router.cpp sshprocess.cpp
    USES api base codec
    PRIVATE ${CMAKE_DL_LIBS})

# The scripts that run on a server are compiled in, as strings.
foreach(name bootstrap launcher)
    file(READ ${name}.sh script)
    file(CONFIGURE OUTPUT generated/${name}.sh.inc CONTENT "R\"script(@script@)script\"\n" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name}.sh)
endforeach()
target_include_directories(cairn_remote PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

add_executable(cairn_askpass askpassmain.cpp askpass.cpp)
target_include_directories(cairn_askpass PRIVATE $<TARGET_PROPERTY:cairn_remote,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(cairn_askpass PRIVATE cairn_base)
set_target_properties(cairn_askpass PROPERTIES OUTPUT_NAME askpass RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/cairn)
add_dependencies(cairn_assistants cairn_askpass)
