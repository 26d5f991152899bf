# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(catalog
    SOURCES assemble.cpp copies.cpp discovery.cpp doubts.cpp experiments.cpp finding.cpp fingerprints.cpp foldertree.cpp
            increment.cpp incremental.cpp links.cpp lodgers.cpp marks.cpp names.cpp opener.cpp packeddata.cpp
            packledger.cpp parameters.cpp pointers.cpp ranking.cpp run.cpp runfinder.cpp runstate.cpp sameness.cpp
            scanner.cpp score.cpp seriesevidence.cpp statistics.cpp storedfacts.cpp storedpaths.cpp timeline.cpp walk.cpp
            layouts/deepspeed.cpp layouts/huggingface.cpp layouts/layout.cpp layouts/lightning.cpp layouts/plain.cpp
            layouts/raytrain.cpp layouts/raytune.cpp layouts/registry.cpp layouts/rolling.cpp layouts/stepdirs.cpp
            layouts/ultralytics.cpp
    USES base codec formats metrics
    PRIVATE PkgConfig::yaml)
