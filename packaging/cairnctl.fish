# SPDX-License-Identifier: GPL-3.0-or-later
# The build fills in the verbs and their flags.

function __cairnctl_words
    string match --invert --regex -- '^(-|\d+$)' (commandline -opc)[2..]
end

# Whether the words so far are exactly these.
function __cairnctl_at
    set --local words (__cairnctl_words)
    test "$words" = "$argv"
end

# Whether they begin with these.
function __cairnctl_in
    set --local words (__cairnctl_words)
    string match --quiet -- "$argv *" "$words "
end

# @VERBS@
