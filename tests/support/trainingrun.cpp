// SPDX-License-Identifier: GPL-3.0-or-later
#include "support/trainingrun.h"

#include "support/torchfile.h"

#include <random>

namespace cairn::test {
namespace {

std::string noise(unsigned seed, std::size_t count, double drift)
{
    std::mt19937 random(seed);
    std::string list;
    for (std::size_t i = 0; i < count; ++i) {
        const double value = (double(random()) / double(std::mt19937::max()) - 0.5) / 10;
        list += fmt::format("{}{:.9f}", i == 0 ? "" : ",", value * (1 + drift));
    }
    return '[' + list + ']';
}

} // namespace

std::string trainingFile(int step, std::size_t count)
{
    return torchFile(fmt::format(R"({{"step": {}, "model": {{"fc.weight": {}}},
        "optimizer": {{"param_groups": {{"lr": 0.1}}, "state": {{"0": {{"exp_avg": {}, "exp_avg_sq": {}}}}}}}}})",
                                 step, noise(1, count, step / 1e4), noise(100 + step, count, 0),
                                 noise(200 + step, count, 0)));
}

void writeTrainingRun(const TestDir& dir, const Path& run, int saves, std::size_t count)
{
    std::string log = "step,val_loss\n";
    for (int step = 1; step <= saves; ++step) {
        dir.write(run / fmt::format("step_{}.pt", step), trainingFile(step, count));
        log += fmt::format("{},{}\n", step, 1.0 / step);
    }
    dir.write(run / "metrics.csv", log);
}

} // namespace cairn::test
