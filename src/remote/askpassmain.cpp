// SPDX-License-Identifier: GPL-3.0-or-later
#include "remote/askpass.h"

#include "base/userfolders.h"

#include <cstdio>

int main(int argc, char** argv)
{
    using namespace cairn;
    try {
        const auto window = connectForPrompt(environmentVariable(askpassVariable));
        if (argc < 2 || !window || !sendPacket(*window, environmentVariable("SSH_ASKPASS_PROMPT") + '\n' + argv[1]))
            return 1;
        const auto answer = receivePacket(*window);
        return answer && std::puts(answer->c_str()) >= 0 ? 0 : 1;
    } catch (const std::exception&) { // in practice, memory running out
        return 1;
    }
}
