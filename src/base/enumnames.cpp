// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/enumnames.h"

#include "base/text.h"

namespace cairn {

std::string separatedWords(std::string_view identifier, char separator)
{
    std::string words;
    for (const char c : identifier) {
        const bool beginsWord = c != lowerOf(c) && !words.empty();
        if (beginsWord)
            words += separator;
        words += lowerOf(c);
    }
    return words;
}

} // namespace cairn
