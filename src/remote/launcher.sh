#!/bin/sh
# SPDX-License-Identifier: GPL-3.0-or-later
# Starts a program of an uploaded agent on the libraries that came with it. The server's own C library is used if it is
# recent enough, since only that is sure to know the site's users.
root=$(cd "${0%/*}" && pwd)
root=${root%/bin}
root=${root%/lib/cairn}
program=$root/libexec/${0##*/}
libraries=$root/lib/cairn/runtime
read -r loader <"$root/glibc/loader"

if "$loader" --library-path "$libraries" "$root/libexec/cairnctl" --version >/dev/null 2>&1 </dev/null; then
    exec "$loader" --library-path "$libraries" "$program" "$@"
fi
export GCONV_PATH="$root/glibc"
exec "$root/glibc/${loader##*/}" --library-path "$root/glibc:$libraries" "$program" "$@"
