# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(metrics
    SOURCES csvlog.cpp csvwriter.cpp direction.cpp history.cpp jsonlog.cpp logs.cpp mlflowlog.cpp rowtable.cpp textlines.cpp
            tfevents.cpp wandblog.cpp
    USES base codec)
target_include_directories(cairn_metrics SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
