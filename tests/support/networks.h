// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <string>

namespace cairn::test {

/// A safetensors file of one matrix, which has walked `steps` steps from the initialisation `start` along the path
/// `path`.
std::string network(unsigned start, int steps, unsigned path = 0, const std::string& layer = "fc");

/// A safetensors file of results, with no weights.
std::string results(unsigned seed);

} // namespace cairn::test
