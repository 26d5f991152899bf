# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(analysis
    SOURCES chunks.cpp compare.cpp imports.cpp inspect.cpp pairing.cpp validate.cpp
    USES base catalog engine formats)
