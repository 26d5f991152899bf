# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(operations
    SOURCES apply.cpp context.cpp copying.cpp plan.cpp purposes.cpp space.cpp summary.cpp surroundings.cpp
            annotate/annotations.cpp
            archive/archive.cpp archive/checking.cpp archive/folderstore.cpp archive/manifest.cpp archive/rclone.cpp
            archive/rclonestore.cpp archive/recall.cpp archive/transfer.cpp
            compress/compress.cpp compress/neighbours.cpp compress/orphans.cpp compress/restore.cpp
            compress/transcoding.cpp
            derive/average.cpp derive/export.cpp derive/incremental.cpp derive/outputs.cpp derive/readme.cpp
            derive/provenance.cpp derive/strip.cpp derive/weightsonly.cpp
            disk/deduplicate.cpp disk/duplicates.cpp disk/usage.cpp
            evaluate/attempt.cpp evaluate/batch.cpp evaluate/command.cpp evaluate/evaluate.cpp
            promote/keep.cpp promote/promote.cpp
            recover/aftermath.cpp recover/putback.cpp recover/repair.cpp recover/strays.cpp recover/trash.cpp recover/undo.cpp
            registry/publish.cpp registry/register.cpp
            remove/budgeting.cpp remove/diskmeter.cpp remove/disposal.cpp remove/handpicked.cpp remove/prune.cpp
            remove/watchmemory.cpp
            shrink/packing.cpp shrink/shrinker.cpp
    USES analysis api base catalog codec formats journal metrics policy)
