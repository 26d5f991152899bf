// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "operations/archive/store.h"

#include <vector>

namespace cairn {

/// One checkpoint on its way to an archive.
struct Parcel {
    Path place;                  ///< the name of its folder there
    Manifest manifest;           ///< with no digests yet
    std::vector<Outgoing> files; ///< in the order of the manifest's
};

/// The parcels of one run.
struct Shipment {
    Path run;
    ArchiveLocation folder;
    std::vector<Parcel> parcels;
};

/// Copies the files, reads them back, and writes the manifests last. What an earlier attempt left there is kept if it
/// reads back the same. It never replaces a file that a manifest with other digests lists.
Result<> transfer(FileSystem& fs, Shipment shipment, Task& task);

} // namespace cairn
