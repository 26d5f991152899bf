# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(codec
    SOURCES checksums.cpp decodedsource.cpp gzipwriter.cpp inflater.cpp wrapper.cpp zstddecoder.cpp
            pack/chunkcoder.cpp pack/container.cpp pack/cutting.cpp pack/difference.cpp pack/entropy.cpp pack/planes.cpp
            pack/reader.cpp pack/writer.cpp
    USES base
    PRIVATE PkgConfig::hwy PkgConfig::isal PkgConfig::zstd ZLIB::ZLIB)
# Highway includes this file once for each instruction set.
set_source_files_properties(pack/planes.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(cairn_codec PRIVATE ZLIB_CONST)
