// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/installation.h"

#include "base/filesystem.h"

#include <cerrno>
#include <cstdlib>

#include <iconv.h>
#include <sys/auxv.h>

namespace cairn {
namespace {

Result<Path> installationRoot()
{
    // The link is not resolved, since an upgrade may have replaced the program while it runs.
    const Path program =
        isUploadedAgent() ? Path(program_invocation_name) : CAIRN_TRY(realFileSystem().readLink("/proc/self/exe"));
    const Path folder = program.parent_path();
    const bool isAssistant = folder.native().ends_with("/lib/cairn");
    return isAssistant ? folder.parent_path().parent_path() : folder.parent_path();
}

} // namespace

Result<Path> installedFile(std::string_view name)
{
    return CAIRN_TRY(installationRoot()) / "lib/cairn" / name;
}

Result<Path> installedCairnctl()
{
    return CAIRN_TRY(installationRoot()) / "bin/cairnctl";
}

bool isUploadedAgent()
{
    // Its launcher runs the loader itself, which then has no loader of its own.
    return ::getauxval(AT_BASE) == 0 && program_invocation_name[0] == '/';
}

void keepConvertersToItself()
{
    if (!isUploadedAgent())
        return;
    // The first use reads the variable, for good.
    if (iconv_t converter = ::iconv_open("UTF-8", "UTF-16"); reinterpret_cast<std::intptr_t>(converter) != -1)
        ::iconv_close(converter);
    ::unsetenv("GCONV_PATH"); // NOLINT(concurrency-mt-unsafe): there is no other thread yet
}

} // namespace cairn
