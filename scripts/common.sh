#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-3.0-or-later
# Sourced, in the checkout's root, by the scripts that keep something between runs or report skipped tests.
shopt -s inherit_errexit

# Outside the checkout, so that a fresh clone finds it too.
export CAIRN_DEV_CACHE=${CAIRN_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/cairn-dev}

# python_tools NAME REQUIREMENT...: installs into the virtual environment $CAIRN_DEV_CACHE/NAME, unless that is done.
python_tools() {
    local folder=$CAIRN_DEV_CACHE/$1 wanted
    wanted="$(/usr/bin/python3 --version) ${*:2}"
    if [[ $(cat "$folder/installed" 2>/dev/null) == "$wanted" ]]; then
        echo "Installed already: ${*:2}"
        return
    fi
    /usr/bin/python3 -m venv --clear "$folder"
    "$folder/bin/pip" install --quiet --no-compile "${@:2}"
    echo "$wanted" >"$folder/installed"
}

# The PyTorch that the trainers are tested with, and whose LibTorch the portable packages can use.
export CURRENT_TORCH=2.16.0

conda_installer() {
    command -v micromamba || command -v mamba || command -v conda || { [[ -x ${MAMBA_EXE-} ]] && echo "$MAMBA_EXE"; }
}

# conda_tools NAME LIST...: installs those lists of packaging/conda into the environment $CAIRN_DEV_CACHE/NAME, unless
# that is done. It needs no root.
conda_tools() {
    local folder=$CAIRN_DEV_CACHE/$1 list packages=() verb=install is_done=true
    for list in "${@:2}"; do
        mapfile -t -O "${#packages[@]}" packages < <(grep -v '^#' "packaging/conda/$list.txt")
        cmp -s "packaging/conda/$list.txt" "$folder/installed-$list" || is_done=false
    done
    ! $is_done || return 0
    [[ -d $folder/conda-meta ]] || verb=create
    echo "Installing from conda-forge into $folder: ${packages[*]}"
    "$(conda_installer)" $verb --quiet --yes --prefix "$folder" --override-channels -c conda-forge "${packages[@]}" >/dev/null
    for list in "${@:2}"; do
        cp "packaging/conda/$list.txt" "$folder/installed-$list"
    done
}

install_s3_server() {
    if conda_installer >/dev/null; then
        conda_tools s3-server s3
    elif ! command -v weed >/dev/null; then
        echo "There is no micromamba or conda to install SeaweedFS with, so the tests against S3 will be skipped." >&2
    fi
}

# describe PATH...: the names, kinds and digests of all that is there, but no times, which differ in each clone.
describe() {
    find "$@" -name __pycache__ -prune -o -printf '%y %p %l' -type f -perm -u+x -printf ' executable\n' \
        -o -printf '\n' | LC_ALL=C sort
    find "$@" -name __pycache__ -prune -o -type f -print0 | LC_ALL=C sort -z | xargs -0r sha256sum
}

describe_cairnctl() {
    describe build/release/bin/{cairnctl,cairn-unpack} build/release/lib/cairn
}

describe_system() {
    uname -rm
    id
    grep -m 1 -E '^(flags|Features)' /proc/cpuinfo || true
    # With no list of packages, no two runs count as the same.
    dpkg-query --show 2>/dev/null || date +%s%N
}

# stamp_of NAME INPUTS: the file that exists once NAME has passed on what the command INPUTS prints.
stamp_of() {
    local digest
    digest=$({
        echo "$1"
        describe_system
        describe scripts/common.sh
        "$2"
    } | sha256sum)
    echo "$CAIRN_DEV_CACHE/passed/${digest%% *}"
}

is_current() {
    [[ -e $1 && -z ${CAIRN_RECHECK-} ]]
}

# once NAME INPUTS COMMAND...: runs a check, unless it has passed on the same inputs. Its output comes at its end, so
# that two can run at once. Never call it in a condition, where Bash would ignore a failure inside a function.
once() {
    local stamp after log status
    stamp=$(stamp_of "$1" "$2")
    if is_current "$stamp"; then
        echo "SAME   : $1: passed on the same inputs at $(date -ur "$stamp" '+%F %R UTC')"
        cat "$stamp"
        return
    fi
    rm -f "$stamp"
    log=$(mktemp)
    echo "Running: $1"
    set +e
    (
        set -e
        "${@:3}"
    ) >"$log" 2>&1
    status=$?
    set -e
    cat "$log"
    after=$(stamp_of "$1" "$2")
    if [[ $status == 0 && $after == "$stamp" ]]; then
        mkdir -p "${stamp%/*}"
        skips <"$log" >"$stamp.new"
        mv "$stamp.new" "$stamp"
    fi
    rm "$log"
    return "$status"
}

# skip WHAT REASON, in the form that Qt Test has for it.
skip() {
    echo "SKIP   : $1: $2"
}

# Picks the skipped tests out of a log of Qt Test, unittest and CTest, and prints them as `skip` does.
skips() {
    awk '
        match($0, /\(__main__\.[^)]+\)/) { test = substr($0, RSTART + 10, RLENGTH - 11) }
        match($0, /(^|\.\.\. )skipped ["\047]/) {
            reason = substr($0, RSTART + RLENGTH)
            $0 = "SKIP   : " test ": " substr(reason, 1, length(reason) - 1)
        }
        /^\t *[0-9]+ - .* \((Skipped|Disabled|Not Run)\)$/ {
            sub(/^[^-]*- /, "")
            $0 = "SKIP   : " $0 ": CTest did not run it"
        }
        /^SKIP   : / && !seen[$0]++
    '
}
