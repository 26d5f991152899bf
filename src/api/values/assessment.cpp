// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/assessment.h"

namespace cairn {

Savings& Savings::operator+=(const Savings& other)
{
    for (const auto field : {&Savings::leftovers, &Savings::prune, &Savings::strip, &Savings::compress, &Savings::trash,
                             &Savings::shrink, &Savings::finished, &Savings::duplicates, &Savings::duplicateFiles})
        this->*field += other.*field;
    return *this;
}

} // namespace cairn
