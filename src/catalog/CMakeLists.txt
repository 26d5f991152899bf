# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(catalog
    SOURCES contents/incremental.cpp contents/rewriting.cpp contents/sameness.cpp contents/storedfacts.cpp
            inference/copyparts.cpp inference/dates.cpp inference/evidence.cpp inference/fields.cpp
            inference/kinship.cpp inference/makeup.cpp inference/namedparts.cpp inference/names.cpp inference/parts.cpp
            inference/proposals.cpp inference/siblings.cpp inference/sisters.cpp inference/torn.cpp
            inference/vocabulary.cpp
            layouts/declaration.cpp layouts/huggingface.cpp layouts/layout.cpp layouts/library.cpp layouts/lightning.cpp
            layouts/matching.cpp layouts/pattern.cpp layouts/plain.cpp layouts/raytrain.cpp layouts/raytune.cpp
            layouts/registry.cpp layouts/rolling.cpp layouts/stepdirs.cpp layouts/ultralytics.cpp
            samples/samplenames.cpp samples/samples.cpp
            scan/assemble.cpp scan/copies.cpp scan/curves.cpp scan/discovery.cpp scan/doubts.cpp scan/experiments.cpp
            scan/fingerprints.cpp scan/foldertree.cpp scan/footprint.cpp scan/linkedlogs.cpp scan/links.cpp
            scan/marks.cpp scan/opener.cpp scan/ordering.cpp scan/parameters.cpp scan/pointers.cpp scan/runfinder.cpp
            scan/runhistory.cpp scan/scanner.cpp scan/sidescores.cpp scan/statistics.cpp scan/storedpaths.cpp
            scan/evaluated.cpp scan/timeline.cpp scan/tracking.cpp scan/walk.cpp
            state/archived.cpp state/evaluations.cpp state/lodgers.cpp state/packeddata.cpp state/packledger.cpp
            state/runstate.cpp
    USES base codec formats metrics policy
    PRIVATE PkgConfig::yaml)

# The built-in layouts are compiled in, as a string.
file(READ layouts/builtin.yaml layouts)
file(CONFIGURE OUTPUT generated/builtin.yaml.inc CONTENT "R\"yaml(@layouts@)yaml\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS layouts/builtin.yaml)
target_include_directories(cairn_catalog PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
