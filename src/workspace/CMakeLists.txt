# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(workspace
    SOURCES changing.cpp deriving.cpp locator.cpp private.cpp validationstore.cpp watch.cpp workspace.cpp
    USES actions analysis base catalog engine)
