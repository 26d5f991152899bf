#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-3.0-or-later
# Run by scripts/test-packages in a minimal root, with the packages and the sample runs in /in.
set -euo pipefail
trap 'echo "installed.sh: line $LINENO failed" >&2' ERR
cd /in

add() {
    apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# says TEXT COMMAND...: whatever its exit status.
says() {
    local output
    output=$("${@:2}" 2>&1) || true
    [[ $output == *"$1"* ]] || {
        echo "'${*:2}' did not say '$1', but: $output" >&2
        return 1
    }
}

digest() {
    find runs -name .cairn -prune -o -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum
}

completions() {
    COMP_WORDS=(cairnctl "$@")
    COMP_CWORD=$#
    _cairnctl cairnctl "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "<${COMPREPLY[*]}>"
}

run=runs/classifier/overfit
apt-get update -qq

# The command line alone brings no Qt, and works without LibTorch.
add ./cairnctl_*.deb
[[ $(dpkg-query --show) != *qt* ]]
says "17 runs" cairnctl scan runs
says epoch_100.pt cairnctl best $run
says val_loss cairnctl history $run
says exp_avg cairnctl inspect $run/epoch_100.pt
says layers/dense cairnctl inspect dense.keras
says "can resume" cairnctl validate $run
says "apt show cairnctl" cairnctl validate $run --engine libtorch
# shellcheck source=/dev/null
source /usr/share/bash-completion/completions/cairnctl
says "<prune promote>" completions pr
says "<--keep-last>" completions prune --keep-l
says "<gzip pack>" completions compress --format ""
[[ -s /usr/share/zsh/vendor-completions/_cairnctl && -s /usr/share/fish/vendor_completions.d/cairnctl.fish ]]
says 'keep\-last' zcat /usr/share/man/man1/cairnctl.1.gz

# The main job.
add ./cairn_*.deb libtorch1.13
before=$(digest)
says "LibTorch 1.13" cairnctl devices
cairnctl validate $run >/dev/null
says "tensors differ" cairnctl compare $run/epoch_020.pt $run/epoch_100.pt
cairnctl compress $run/epoch_020.pt --yes >/dev/null
gzip --test $run/epoch_020.pt.gz
cairnctl promote $run/epoch_120.pt --yes >/dev/null
cmp $run/epoch_120.pt $run/best.pt
cairnctl prune $run --keep-last 1 --settle 0 --yes >/dev/null
[[ ! -e $run/epoch_040.pt && -e $run/epoch_120.pt && -e $run/epoch_240.pt ]]
for _ in prune promote compress; do
    cairnctl undo $run --yes >/dev/null
done
[[ $(digest) == "$before" ]]

# The window opens the runs on a real X server.
for file in applications/cairn.desktop icons/hicolor/scalable/apps/cairn.svg metainfo/org.cairn.Cairn.metainfo.xml \
    man/man1/cairn.1.gz; do
    [[ -s /usr/share/$file ]]
done
says "cairn " env QT_QPA_PLATFORM=offscreen cairn --version
add xvfb xauth xdotool
xvfb-run --auto-servernum sh -c 'cairn runs & timeout 60 xdotool search --sync --onlyvisible --name "runs.*Cairn"' >/dev/null
echo "packages: installed and working"
