# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(actions
    SOURCES apply.cpp compress.cpp journal.cpp pin.cpp plan.cpp promote.cpp protection.cpp prune.cpp runeditor.cpp
            staging.cpp summary.cpp trash.cpp undo.cpp
    USES analysis base catalog codec formats)
