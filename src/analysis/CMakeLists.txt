# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(analysis
    SOURCES chunks.cpp compare.cpp crosspairing.cpp imports.cpp inspect.cpp layers.cpp pairing.cpp pipeline.cpp
            validate.cpp weights.cpp
    USES base catalog engine formats)
