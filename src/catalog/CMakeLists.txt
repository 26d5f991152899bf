# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(catalog
    SOURCES assemble.cpp discovery.cpp finding.cpp fingerprints.cpp foldertree.cpp increment.cpp incremental.cpp
            names.cpp packeddata.cpp parameters.cpp pointers.cpp ranking.cpp run.cpp runfinder.cpp runstate.cpp
            scanner.cpp score.cpp seriesevidence.cpp statistics.cpp storedfacts.cpp timeline.cpp layouts/deepspeed.cpp
            layouts/huggingface.cpp layouts/layout.cpp layouts/lightning.cpp layouts/plain.cpp layouts/raytune.cpp
            layouts/registry.cpp layouts/rolling.cpp layouts/stepdirs.cpp layouts/ultralytics.cpp
    USES base codec formats metrics
    PRIVATE PkgConfig::yaml)
