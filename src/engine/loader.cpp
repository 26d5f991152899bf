// SPDX-License-Identifier: GPL-3.0-or-later
#include "engine/loader.h"

#include "base/filesystem.h"
#include "base/installation.h"
#include "base/process.h"
#include "base/text.h"

#include <dlfcn.h>

namespace cairn {
namespace {

Path pathInVariable(const char* name)
{
    const char* value = std::getenv(name); // NOLINT(concurrency-mt-unsafe): nothing sets variables
    return value && *value ? absolutePath(value) : Path();
}

/// Where the user's PyTorch may be. No Python is run to find out, and nothing is looked for in the working folder.
std::vector<Path> torchFolders(const Path& module)
{
    if (const Path named = pathInVariable("CAIRN_TORCH"); !named.empty())
        return {named};
    const Path python = findProgram("python3").value_or(Path());
    const Path home = pathInVariable("HOME");
    const Path own = module.parent_path().parent_path().parent_path(); // a wheel lies in its environment
    std::vector<Path> folders;
    for (const Path& prefix : {own, pathInVariable("VIRTUAL_ENV"), pathInVariable("CONDA_PREFIX"),
                               python.parent_path().parent_path(), home.empty() ? home : home / ".local"}) {
        const auto entries = prefix.empty() ? std::vector<DirEntry>() : realFileSystem().list(prefix / "lib");
        for (const DirEntry& entry : entries.value_or(std::vector<DirEntry>())) {
            if (entry.name.starts_with("python3"))
                folders.push_back(prefix / "lib" / entry.name / "site-packages/torch");
        }
    }
    return folders;
}

/// Without the kind of build: "2.4.0" for "2.4.0+cu121". Empty if the folder is no LibTorch.
std::string torchVersionIn(const Path& folder)
{
    for (const char* name : {"version.py", "build-version"}) {
        const std::string text = readFile(realFileSystem(), folder / name, MiB).value_or("");
        const std::size_t label = text.find("__version__ =");
        const std::size_t start = text.find_first_of("0123456789", label == std::string::npos ? 0 : label);
        if (start != std::string::npos)
            return text.substr(start, text.find_first_not_of("0123456789.", start) - start);
    }
    return {};
}

Result<void*> openLibrary(const Path& file)
{
    if (void* handle = ::dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL))
        return handle;
    const char* why = ::dlerror(); // NOLINT(concurrency-mt-unsafe): glibc keeps it per thread
    return fail(ErrorKind::Engine, {}, "{}", why);
}

/// A portable module knows no place of LibTorch, and takes the libraries that are loaded already. LibTorch's ABI
/// changes with each version, so no other will do.
Result<> loadUsersLibtorch(const Path& module, std::string_view wanted)
{
    std::string others;
    for (const Path& folder : torchFolders(module)) {
        const std::string version = torchVersionIn(folder);
        if (version == wanted) {
            // conda-forge puts a link there, and the library finds its neighbours only from where it really is.
            CAIRN_TRY(openLibrary(CAIRN_TRY(realFileSystem().resolve(folder / "lib/libtorch.so"))));
            return {};
        }
        if (!version.empty())
            others = fmt::format(", only {} in {}", version, folder.native());
    }
    return fail(ErrorKind::Engine, {}, "no PyTorch {} was found{}", wanted, others);
}

std::string remedyFor(const Path& module, std::string_view portableVersion)
{

    if (!portableVersion.empty())
        return fmt::format(
            "run `pip install torch=={}` in the active environment, or set CAIRN_TORCH to the folder of that version",
            portableVersion);
    if (isWithin(module, "/usr/lib"))
        return "install the package that `apt show cairnctl` recommends";
    return "build again with `scripts/build --torch python`, `--torch DIR` or `--torch system`";
}

Result<const Engine*> load()
{
    if (isUploadedAgent())
        return fail(ErrorKind::Engine, {},
                    "LibTorch, which only a GPU needs, is not in the uploaded agent. To use one, install cairnctl and "
                    "PyTorch on the server, and choose that cairnctl in Open Remote or by CAIRN_REMOTE_PROGRAM");
    const Path module = CAIRN_TRY(installedFile("engine.so"));
    const std::string portableVersion(
        trimmed(readFile(realFileSystem(), module.parent_path() / "torch-version", KiB).value_or("")));
    const auto handle = [&]() -> Result<void*> {
        if (!portableVersion.empty())
            CAIRN_TRY(loadUsersLibtorch(module, portableVersion));
        return openLibrary(module);
    }();
    if (void* entry = handle ? ::dlsym(*handle, "cairnEngine") : nullptr)
        return reinterpret_cast<const Engine* (*)()>(entry)();
    return fail(ErrorKind::Engine, {}, "LibTorch, which only a GPU needs, cannot be loaded ({}). To get it, {}",
                handle ? "the engine is damaged" : handle.error().cause, remedyFor(module, portableVersion));
}

} // namespace

Result<const Engine*> loadLibtorch()
{
    static const Result<const Engine*> engine = load();
    return engine;
}

} // namespace cairn
