#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-3.0-or-later
# Completion for cairnctl. The build fills in the verbs and their flags.
_cairnctl() {
    local verb='' word words=''
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        case $verb:$word in
        *:-* | :[0-9]*) ;;
        :*) verb=$word ;;
        layout:* | rules:*) verb+=/$word ;;
        esac
    done
    case $verb:$3:$2 in
    *:--device:*) words='auto cpu cuda' ;;
    *:--dtype:*) words='float16 bfloat16 float32 float64' ;;
    # @VERBS@
    esac
    # With no match, the shell completes a path.
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}
complete -o default -F _cairnctl cairnctl
