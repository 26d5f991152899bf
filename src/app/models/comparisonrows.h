// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/comparison.h"
#include "app/models/rowsmodel.h"

namespace cairn::app {

enum class TensorChange { Changed, Unchanged, Added, Removed, Reshaped };

/// A row's key is the tensor's name in A, a newline, and its name in B. Either is empty if it is not there.
/// With a `kind`, only those; with a `filter`, only those whose names have it.
Rows tensorDifferenceRows(const std::shared_ptr<const Comparison>& comparison, std::optional<TensorChange> kind,
                          const std::string& filter);

/// One checkpoint of a comparison, with what its run says of it.
struct Side {
    Path path;
    QString name;
    Metrics metrics;
    std::vector<StoredValue> parameters;
    Path run;
};

/// Metrics, configuration and stored values, with those that differ marked. The chief metrics and the
/// parameters that differ lead.
Rows sideBySideRows(const Side& a, const Side& b, const Comparison& comparison, const std::string& filter);

} // namespace cairn::app
