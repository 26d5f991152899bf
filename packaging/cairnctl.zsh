#compdef cairnctl
# SPDX-License-Identifier: GPL-3.0-or-later
# The build fills in the verbs and their flags.
local verb=''
local -a verbs flags
while true; do
    verbs=() flags=()
    case $verb in
    # @VERBS@
    esac
    (($#verbs)) || break
    if ((CURRENT == 2)); then
        _describe -t commands verb verbs
        return
    fi
    shift words
    ((CURRENT--))
    [[ $words[1] == (-*|<->) ]] || verb="${verb:+$verb }$words[1]"
done
_arguments -S : $flags '*:path:_files'
