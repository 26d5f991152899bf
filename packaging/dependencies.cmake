# SPDX-License-Identifier: GPL-3.0-or-later
# Run by CPack. It asks dpkg about each file by itself, because the engine's needs are only recommended for the command
# line: Debian's LibTorch depends on OpenCV, and that on Qt 5.
if(CPACK_CAIRN_TORCH OR NOT CPACK_CAIRN_WITH_TORCH)
    message(FATAL_ERROR "Packages need the system's LibTorch. Build with `scripts/build --torch system`.")
endif()

function(packages_needed_by file result)
    set(scratch ${CPACK_CAIRN_BUILD}/packaging)
    file(WRITE ${scratch}/debian/control "")
    execute_process(COMMAND dpkg-shlibdeps --warnings=0 -O ${CPACK_CAIRN_BUILD}/${file} WORKING_DIRECTORY ${scratch}
        OUTPUT_VARIABLE line OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    string(REPLACE "shlibs:Depends=" "" line "${line}")
    set(${result} "${line}" PARENT_SCOPE)
endfunction()

packages_needed_by(bin/cairnctl own)
packages_needed_by(lib/cairn/hdf5-reader reader)
string(REGEX MATCH "libhdf5[^,]*" hdf5 "${reader}")
set(CPACK_DEBIAN_CLI_PACKAGE_DEPENDS "${own}, ${hdf5}, libsqlite3-0") # the last is loaded when it is needed
packages_needed_by(lib/cairn/engine.so engine)
string(REGEX MATCH "libtorch[^,]*" torch "${engine}")
set(CPACK_DEBIAN_CLI_PACKAGE_RECOMMENDS "${torch}, openssh-client")
set(CPACK_DEBIAN_CLI_PACKAGE_SUGGESTS "python3-numpy, python3-zstandard") # for cairn-unpack
if(CPACK_CAIRN_GUI)
    packages_needed_by(bin/cairn window)
    set(CPACK_DEBIAN_WINDOW_PACKAGE_DEPENDS "cairnctl (= ${CPACK_PACKAGE_VERSION}), qt6-qpa-plugins, ${window}")
    set(CPACK_DEBIAN_WINDOW_PACKAGE_RECOMMENDS "fonts-inter, ${torch}, qt6-svg-plugins | libqt6svg6 (<< 6.6)")
endif()
