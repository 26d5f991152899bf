# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(catalog
    SOURCES assemble.cpp copies.cpp curves.cpp discovery.cpp doubts.cpp experiments.cpp finding.cpp fingerprints.cpp
            foldertree.cpp footprint.cpp increment.cpp incremental.cpp linkedlogs.cpp links.cpp lodgers.cpp marks.cpp
            names.cpp opener.cpp ordering.cpp packeddata.cpp packledger.cpp parameters.cpp pointers.cpp ranking.cpp
            run.cpp runfinder.cpp runhistory.cpp runstate.cpp sameness.cpp scanner.cpp score.cpp sidescores.cpp
            statistics.cpp storedfacts.cpp storedpaths.cpp timeline.cpp tracking.cpp walk.cpp
            inference/copyparts.cpp inference/dates.cpp inference/evidence.cpp inference/fields.cpp
            inference/kinship.cpp inference/makeup.cpp inference/namedparts.cpp inference/parts.cpp
            inference/proposals.cpp inference/siblings.cpp inference/sisters.cpp inference/torn.cpp
            inference/vocabulary.cpp
            layouts/declaration.cpp layouts/huggingface.cpp layouts/layout.cpp layouts/library.cpp layouts/lightning.cpp
            layouts/matching.cpp layouts/pattern.cpp layouts/plain.cpp layouts/raytrain.cpp layouts/raytune.cpp
            layouts/registry.cpp layouts/rolling.cpp layouts/stepdirs.cpp layouts/ultralytics.cpp
    USES base codec formats metrics
    PRIVATE PkgConfig::yaml)

# The built-in layouts are compiled in, as a string.
file(READ layouts/builtin.yaml layouts)
file(CONFIGURE OUTPUT generated/builtin.yaml.inc CONTENT "R\"yaml(@layouts@)yaml\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS layouts/builtin.yaml)
target_include_directories(cairn_catalog PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
