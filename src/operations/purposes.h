// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/operation.h"
#include "journal/entry.h"

namespace cairn {

/// What the journal is told of Cairn's operations, and of the records that trainers keep.
const Conventions& journalConventions();

Purpose purposeOf(Operation operation);
Operation operationOf(const JournalEntry& entry);

} // namespace cairn
