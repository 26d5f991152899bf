#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-3.0-or-later
# Sourced, after common.sh, by the scripts that build. It chooses between the system's packages and conda-forge's.

toolchain=system
toolchain_options=()

# use_conda [--no-gui]: puts an environment with the compiler and every library first, and hides the system's.
use_conda() {
    local prefix=$CAIRN_DEV_CACHE/conda
    if ! conda_installer >/dev/null; then
        echo "Cairn can be built without root from conda-forge, but there is no micromamba or conda on the PATH." >&2
        echo "micromamba is one file, and needs no root: https://mamba.readthedocs.io explains how to get it." >&2
        exit 1
    fi
    if [[ " $* " == *" --no-gui "* ]]; then
        conda_tools conda cli
    else
        conda_tools conda cli window
        scripts/fetch-source qcustomplot "$prefix"
    fi
    scripts/fetch-source protozero "$prefix"
    export PATH=$prefix/bin:$PATH PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig:$prefix/share/pkgconfig
    unset PKG_CONFIG_PATH CFLAGS CXXFLAGS CPPFLAGS LDFLAGS
    toolchain=conda
    toolchain_options=(-DCMAKE_C_COMPILER="$prefix/bin/gcc" -DCMAKE_CXX_COMPILER="$prefix/bin/g++"
        -DCMAKE_PREFIX_PATH="$prefix" '-DCMAKE_IGNORE_PREFIX_PATH=/;/usr;/usr/local'
        -DCMAKE_BUILD_RPATH="$prefix/lib" -DCMAKE_INSTALL_RPATH="$prefix/lib")
}

# choose_toolchain SETUP_OPTION...: the system's, unless that cannot serve or CAIRN_TOOLCHAIN is `conda`.
choose_toolchain() {
    local status=0
    if [[ ${CAIRN_TOOLCHAIN-} == conda ]]; then
        status=3
    else
        scripts/setup "$@" || status=$?
    fi
    case $status in
    0) ;;
    3) use_conda "$@" ;;
    *) exit "$status" ;;
    esac
}

# configure PRESET FOLDER CMAKE_OPTION...
configure() {
    local fresh=()
    [[ $(cat "$2/toolchain" 2>/dev/null || echo system) == "$toolchain" ]] || fresh=(--fresh)
    export QT_RCC_SOURCE_DATE_OVERRIDE=1 # or the window would hold the times of its icons, and differ in each clone
    cmake --preset "$1" -B "$2" --log-level=WARNING "${fresh[@]}" "${toolchain_options[@]}" "${@:3}" >/dev/null
    echo "$toolchain" >"$2/toolchain"
}
