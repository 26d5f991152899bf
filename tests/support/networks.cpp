// SPDX-License-Identifier: GPL-3.0-or-later
#include "support/networks.h"

#include "support/dice.h"
#include "support/testdir.h"

namespace cairn::test {

std::string network(unsigned start, int steps, unsigned path, const std::string& layer)
{
    Dice initialisation(start + 1);
    Dice walk(1000 * (start + 1) + path);
    std::vector<float> values(512);
    for (float& value : values)
        value = initialisation.normal();
    for (int step = 0; step < steps; ++step) {
        for (float& value : values)
            value += 0.1F * walk.normal();
    }
    return safetensors({{layer + ".weight", values}});
}

std::string results(unsigned seed)
{
    return safetensors({{"inputs", {float(seed), 1, 2}}, {"targets", {3, 4, float(seed)}}});
}

} // namespace cairn::test
