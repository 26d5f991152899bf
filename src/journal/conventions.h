// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/result.h"

#include <optional>
#include <vector>

namespace cairn {

/// What the journal needs to know of the operation that an entry is for.
struct Purpose {
    std::string name;           ///< as it is stored
    std::string noun;           ///< for use in a sentence
    bool freesSpace = false;    ///< it is how a full disk is cured, so if it is permanent nothing in it may need space
    bool copiesPlainly = false; ///< what it installs has the very bytes of its source
    bool onlyAnnotates = false; ///< it changes no checkpoint, so it stands in the way of no undo
    bool thinsOut = false;      ///< what it puts in the trash was not wanted, so a limit on space may delete that
};

/// The journal knows no operation and no trainer. Where it has to, it asks this. Any thread may call it.
class Conventions {
public:
    virtual ~Conventions() = default;

    /// Nothing for a name that no operation has.
    virtual std::optional<Purpose> purposeNamed(std::string_view name) const = 0;
    /// Whether a file of a copy only describes the copy, and so is not among the files of its source.
    virtual bool describesCopy(const Path& file) const = 0;
    /// What a record should say now that the files `returned` are back, which it listed when it said `earlier`.
    /// Nothing if it is to stay as it is.
    virtual std::optional<std::string> relist(const Path& record, const std::string& current, std::string_view earlier,
                                              const std::vector<Path>& returned) const = 0;
};

} // namespace cairn
