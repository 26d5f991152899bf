# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(codec
    SOURCES decodedsource.cpp gzipwriter.cpp inflater.cpp wrapper.cpp
    USES base
    PRIVATE PkgConfig::isal ZLIB::ZLIB)
