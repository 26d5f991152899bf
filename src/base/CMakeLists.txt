# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(base
    SOURCES assistant.cpp bytereader.cpp bytesource.cpp digest.cpp encoding.cpp enumnames.cpp filesystem.cpp
            heartbeat.cpp installation.cpp json.cpp lease.cpp listing.cpp locks.cpp pagecache.cpp parallel.cpp path.cpp permissions.cpp
            posixfilesystem.cpp
            process.cpp processid.cpp reflink.cpp result.cpp suffixes.cpp task.cpp text.cpp units.cpp userfolders.cpp
            users.cpp worker.cpp
    PUBLIC fmt::fmt nlohmann_json::nlohmann_json tl::expected Threads::Threads
    PRIVATE FastFloat::fast_float Iconv::Iconv OpenSSL::Crypto PkgConfig::xxhash)
target_include_directories(cairn_base SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
target_compile_definitions(cairn_base PUBLIC CAIRN_VERSION="${PROJECT_VERSION}")
