# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(codec
    SOURCES checksums.cpp decodedsource.cpp gzipwriter.cpp inflater.cpp piecewisecrc.cpp wrapper.cpp zstddecoder.cpp
            pack/chunkcoder.cpp pack/container.cpp pack/cutting.cpp pack/difference.cpp pack/entropy.cpp
            pack/narrowplane.cpp pack/planes.cpp pack/reader.cpp pack/restorer.cpp pack/stores.cpp pack/writer.cpp
    USES base
    PRIVATE PkgConfig::isal PkgConfig::zstd ZLIB::ZLIB)
set_source_files_properties(pack/narrowplane.cpp pack/planes.cpp PROPERTIES COMPILE_OPTIONS -fopenmp-simd)
target_compile_definitions(cairn_codec PRIVATE ZLIB_CONST)
