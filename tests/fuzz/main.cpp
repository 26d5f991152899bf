// SPDX-License-Identifier: GPL-3.0-or-later
#include "fuzz/targets.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

// NOLINTBEGIN(concurrency-mt-unsafe): libFuzzer calls this on one thread
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    using namespace cairn::test;
    static const char* name = std::getenv("CAIRN_FUZZ_TARGET");
    static const auto target = std::ranges::find(fuzzTargets(), name ? name : "", &FuzzTarget::name);
    if (target == fuzzTargets().end()) {
        std::fputs("CAIRN_FUZZ_TARGET must name one of the targets in tests/fuzz/targets.cpp\n", stderr);
        std::_Exit(2);
    }
    target->run({reinterpret_cast<const char*>(data), size});
    return 0;
}
// NOLINTEND(concurrency-mt-unsafe)
