# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(metrics
    SOURCES csvlog.cpp direction.cpp history.cpp jsonlog.cpp logs.cpp rowtable.cpp textlines.cpp
    USES base)
