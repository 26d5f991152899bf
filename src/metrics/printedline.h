// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cairn {

/// What one line of a trainer's printed output says.
struct PrintedLine {
    std::optional<double> step;
    std::optional<double> epoch;
    std::vector<std::pair<std::string, double>> values;

    /// Of a progress bar: how far it has got, and how far it goes.
    std::optional<std::pair<double, double>> progress;
    std::string phase;           ///< the last word such as `train` or `Test`
    bool isAboutTheBest = false; ///< and so about some earlier step
};

/// Finds the numbers that follow a name, as in `epoch: 3, train loss: 1.02`, `step 500 | loss 2.1` or a Python dict.
/// `phase` applies until the line names its own.
PrintedLine parsePrintedLine(std::string_view line, std::string_view phase = {});

/// The length of the number that `text` begins with, such as `-1.5e-3` or `nan`; 0 if there is none.
std::size_t lengthOfNumber(std::string_view text);

std::string withoutTerminalCodes(std::string_view line);

} // namespace cairn
