# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(api
    SOURCES json.cpp requests.cpp savedrules.cpp
            pipe/connection.cpp pipe/messages.cpp pipe/server.cpp
    USES base values
    PRIVATE OpenSSL::Crypto)
