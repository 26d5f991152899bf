// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codec/pack/writer.h"

namespace cairn {

/// What packing needs to know of a plain file: where its tensors lie, and where those of the same names lie in `base`,
/// which may be null. A file that cannot be understood simply has no tensors.
Result<pack::Input> packInput(const SourcePtr& source, const SourcePtr& base, const Task& task);

} // namespace cairn
