#!/bin/sh
# SPDX-License-Identifier: GPL-3.0-or-later
# Run by scripts/test-portable as an ordinary user, in a root that has only glibc 2.28, BusyBox and a Python in /opt.
# With --client PROGRAM it runs outside, and that root is its server.
set -eu
cd

# says TEXT COMMAND...: whatever its exit status.
says() {
    wanted=$1
    shift
    output=$("$@" 2>&1) || true
    case $output in
    *"$wanted"*) ;;
    *)
        echo "'$*' did not say '$wanted', but: $output" >&2
        exit 1
        ;;
    esac
}

digest() {
    find runs -name .cairn -prune -o -type f -exec sha256sum {} + | sort | sha256sum
}

# main_job PROGRAM [PREFIX_OF_PATHS]
main_job() {
    at=${2-}
    run=${at}runs/classifier/overfit
    before=$(digest)
    says "17 runs" "$1" scan "${at}runs"
    says 0.125 "$1" history "${at}windows"
    says "can resume" "$1" validate "$run"
    says "NaN" "$1" validate "${at}runs/classifier/diverged"
    says "tensors differ" "$1" compare "$run/epoch_020.pt" "$run/epoch_100.pt"
    says layers/dense "$1" inspect "${at}dense.keras"
    [ -n "$at" ] || says "pip install torch==" "$1" validate "$run" --device cuda
    says "Shrank 9" "$1" prune "$run" --keep-last 2 --shrink --settle 0 --yes
    says "Moved 10" "$1" prune "$run" --keep-last 1 --settle 0 --yes
    says undone "$1" undo "$run" --yes
    says undone "$1" undo "$run" --yes
    [ "$(digest)" = "$before" ]
}

if [ "$1" = --client ]; then
    main_job "$2" "ssh://old/~/"
    echo "$2 does the main job on a server with glibc 2.28."
    exit
fi

says "version 2.28" /lib64/libc.so.6

mkdir "any place"
tar -xzf cairn*.tar.gz -C "any place" --strip-components=1
ln -s "any place/bin/cairnctl" cairnctl
main_job ./cairnctl
says "$1" ./cairnctl --version

/opt/python/bin/python -m venv environment
environment/bin/pip install --quiet --no-index --disable-pip-version-check ./cairnctl-*.whl
main_job environment/bin/cairnctl
echo "The tarball and the wheel do the main job."

# It stays open until the root is taken away.
[ -z "${DISPLAY-}" ] || exec "any place/bin/cairn" runs/sweep
