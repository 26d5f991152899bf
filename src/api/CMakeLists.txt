# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(api
    SOURCES download.cpp hosts.cpp jobs.cpp json.cpp requests.cpp savedrules.cpp sshconfig.cpp
            pipe/connection.cpp pipe/messages.cpp pipe/server.cpp pipe/zstdstream.cpp
    USES base values
    PRIVATE OpenSSL::Crypto PkgConfig::zstd)
