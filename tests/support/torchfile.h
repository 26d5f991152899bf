// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <string>

namespace cairn::test {

/// What torch.save writes for a value that is given as JSON, in which each list of numbers is a float32 tensor.
std::string torchFile(std::string_view json);

/// A training file of the incremental form's trainer. The `body` is large, and the same from one epoch to the next.
/// `more` are further members of the JSON, each with a comma before it.
std::string epochFile(int epoch, int body, std::string_view more = {});

} // namespace cairn::test
