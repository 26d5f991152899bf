# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(actions
    SOURCES apply.cpp average.cpp budget.cpp cadence.cpp chains.cpp compress.cpp copying.cpp export.cpp exportreadme.cpp
            increments.cpp journal.cpp keep.cpp leftovers.cpp neighbours.cpp orphans.cpp outputs.cpp packing.cpp
            packkeeper.cpp pin.cpp plan.cpp promote.cpp protection.cpp prune.cpp publish.cpp putback.cpp reconcile.cpp
            register.cpp removal.cpp remove.cpp repair.cpp restore.cpp restorequeue.cpp retention.cpp rules.cpp
            runeditor.cpp savings.cpp scores.cpp space.cpp staging.cpp steptaker.cpp strays.cpp strip.cpp stripping.cpp
            summary.cpp surroundings.cpp sweep.cpp transcoding.cpp trash.cpp undo.cpp watchmemory.cpp
    USES analysis base catalog codec formats metrics)
