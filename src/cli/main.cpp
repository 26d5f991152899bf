// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/userfolders.h"
#include "cli/program.h"
#include "service/service.h"

#include "base/installation.h"
#include "remote/router.h"
#include <cstdio>

int main(int argc, char** argv)
{
    try {
        cairn::keepConvertersToItself();
        const auto service = cairn::makeService(cairn::realFileSystem(), cairn::userCacheFolder());
        return cairn::cli::runProgram(*cairn::makeRouter(*service), argc, argv);
    } catch (const std::exception& error) { // in practice, memory running out
        std::fprintf(stderr, "cairnctl: %s\n", error.what());
        return 1;
    }
}
