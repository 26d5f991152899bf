# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(codec
    SOURCES checksums.cpp decodedsource.cpp gzipwriter.cpp inflater.cpp wrapper.cpp zstddecoder.cpp
    USES base
    PRIVATE PkgConfig::isal PkgConfig::zstd ZLIB::ZLIB)
