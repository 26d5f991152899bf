// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/filesystem.h"
#include "base/text.h"
#include "engine/engine.h"

#include <dlfcn.h>

namespace cairn {
namespace {

Result<const Engine*> load()
{
    const Path program = CAIRN_TRY(realFileSystem().resolve("/proc/self/exe"));
    const Path module = program.parent_path().parent_path() / "lib/cairn/engine.so";
    void* handle = ::dlopen(module.c_str(), RTLD_LAZY | RTLD_LOCAL);
    void* entry = handle ? ::dlsym(handle, "cairnEngine") : nullptr;
    if (!entry) {
        const char* why = ::dlerror(); // NOLINT(concurrency-mt-unsafe): glibc keeps it per thread
        return fail(ErrorKind::Engine, {},
                    "LibTorch cannot be loaded ({}). To mend that, {}. Listing, plotting and restoring work without it",
                    why,
                    isWithin(program, "/usr/bin")
                        ? "install the packages that cairnctl recommends: `sudo apt install libtorch1.13`"
                        : "run scripts/build again, with `--torch python`, `--torch DIR` or `--torch system`");
    }
    return reinterpret_cast<const Engine* (*)()>(entry)();
}

} // namespace

Result<const Engine*> loadEngine()
{
    static const Result<const Engine*> engine = load();
    return engine;
}

} // namespace cairn
