# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(catalog
    SOURCES assemble.cpp discovery.cpp finding.cpp foldertree.cpp names.cpp ranking.cpp run.cpp runstate.cpp scanner.cpp
            storedfacts.cpp timeline.cpp
            layouts/huggingface.cpp layouts/layout.cpp layouts/plain.cpp layouts/stepdirs.cpp
    USES base codec formats metrics)
