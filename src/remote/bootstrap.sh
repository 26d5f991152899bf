# SPDX-License-Identifier: GPL-3.0-or-later
# shellcheck shell=sh disable=SC2154
# Runs on the server, in one pair of braces, so that the shell has read all of it before it reads anything else.
# The client has set: mark, threads, program, folder, machine, name, and files, whose lines are "DIGEST SIZE PATH".

say() {
    printf '\n%s %s\n' "$mark" "$*"
}

refuse() {
    say "$@"
    exit 1
}

serve() {
    say ready
    exec "$1" serve --agent ${threads:+--threads "$threads"}
}

cd 2>/dev/null || true
if [ -n "$program" ]; then
    output=$("$program" serve --agent --help 2>&1 </dev/null) || refuse program "$output"
    serve "$program"
fi

[ "$(uname -sm)" = "$machine" ] || refuse machine "$(uname -sm)"
for tool in sha256sum gzip head tail; do
    command -v "$tool" >/dev/null || refuse tool "$tool"
done

[ -n "$folder" ] || folder=${XDG_CACHE_HOME:-$HOME/.cache}/cairn/agents
case $folder in
/*) ;;
*) folder=$PWD/$folder ;;
esac
(umask 077 && mkdir -p "$folder") 2>/dev/null || refuse folder "$folder"
# shellcheck disable=SC3067
[ -O "$folder" ] || refuse owner "$folder"
agent=$folder/$name

matches() {
    printf '%s\n' "$files" | while read -r digest _ path; do
        printf '%s  %s\n' "$digest" "$path"
    done | (cd "$1" && sha256sum -c) >/dev/null 2>&1
}

# The digests are checked again only if something in it has been touched since they last were.
is_sound() {
    [ -d "$agent" ] || return 1
    [ -z "$(find "$agent" -cnewer "$agent.checked" 2>&1)" ] || matches "$agent"
}

unpack() {
    gzip -dc "$1/upload" >"$1/all" || return 1
    offset=1
    printf '%s\n' "$files" | while read -r _ size path; do
        mkdir -p "$1/agent/${path%/*}" &&
            tail -c "+$offset" "$1/all" | head -c "$size" >"$1/agent/$path" &&
            chmod 700 "$1/agent/$path"
        offset=$((offset + size))
    done
    matches "$1/agent"
}

install() (
    umask 077
    work=$folder/upload.$mark
    mkdir "$work" 2>/dev/null || refuse folder "$folder"
    trap 'rm -rf "$work"' EXIT
    trap 'exit 1' HUP PIPE TERM
    say upload
    read -r length || exit 1
    head -c "$length" >"$work/upload" || refuse room "$folder"
    unpack "$work" || refuse room "$folder"
    if ! is_sound; then
        rm -rf "$agent"
        mv "$work/agent" "$agent"
    fi
    # A job may need an older one, so those are kept for as long as jobs are.
    find "$folder" -maxdepth 1 -name 'cairn-agent-*.checked' -mtime +90 | while read -r stamp; do
        [ "$stamp" = "$agent.checked" ] || rm -rf "${stamp%.checked}" "$stamp"
    done
)

is_sound || install || exit 1
touch "$agent.checked" 2>/dev/null
output=$("$agent/bin/cairnctl" --version 2>&1 </dev/null) || refuse start "$output"
if [ ! -w "$HOME" ]; then
    export CAIRN_JOBS_DIR="${CAIRN_JOBS_DIR:-$folder/jobs}" CAIRN_CACHE_DIR="${CAIRN_CACHE_DIR:-$folder/cache}"
fi
serve "$agent/bin/cairnctl"
