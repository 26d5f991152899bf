# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(journal
    SOURCES entry.cpp restorequeue.cpp runeditor.cpp staging.cpp step.cpp stepformat.cpp steptaker.cpp treestate.cpp
            packs/chains.cpp packs/coding.cpp packs/keeper.cpp packs/reconcile.cpp
    USES base catalog codec formats values)
