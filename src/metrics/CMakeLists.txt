# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(metrics
    SOURCES csvlog.cpp csvwriter.cpp database.cpp evaluations.cpp eventsamples.cpp
            jsonlog.cpp linepattern.cpp logs.cpp mlflowlog.cpp
            mlflowstore.cpp printedline.cpp rowtable.cpp textlines.cpp textlog.cpp tfevents.cpp wandblog.cpp
    USES base codec formats
    PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(cairn_metrics SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR} ${sqlite_INCLUDE_DIRS})
