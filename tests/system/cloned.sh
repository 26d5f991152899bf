#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-3.0-or-later
# Run by scripts/test-packages --clone in a minimal root, with a bare repository in /in.
set -euo pipefail

apt-get update -qq
apt-get install -y -qq --no-install-recommends git >/dev/null
git clone --quiet file:///in/cairn.git /root/cairn
cd /root/cairn

QT_QPA_PLATFORM=offscreen scripts/run &
until [[ $(cat /proc/[0-9]*/comm 2>/dev/null) == *$'\ncairn'* ]]; do
    kill -0 $!
    sleep 5
done
sleep 5
kill -0 $! # the window is still open; it ends with this root's other processes
scripts/test
echo "clone: scripts/run and scripts/test work"
