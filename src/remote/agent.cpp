// SPDX-License-Identifier: GPL-3.0-or-later
#include "remote/agent.h"

#include "base/digest.h"
#include "base/filesystem.h"
#include "base/installation.h"
#include "base/process.h"
#include "base/text.h"
#include "codec/gzipwriter.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

namespace cairn {
namespace {

constexpr const char* launcherScript =
#include "launcher.sh.inc"
    ;

/// As programs name it, such as /lib64/ld-linux-x86-64.so.2.
Path systemLoader()
{
    Dl_info info{};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives its address as a number
    return ::dladdr(reinterpret_cast<void*>(::getauxval(AT_BASE)), &info) != 0 ? info.dli_fname : "";
}

/// Empty if it is not installed.
Path fileOfLibrary(const char* name)
{
    void* library = ::dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    link_map* entry = nullptr;
    return library && ::dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&entry)) == 0 ? entry->l_name : "";
}

bool isOfGlibc(std::string_view name)
{
    return isOneOf(name.substr(0, name.find(".so")),
                   {"libc", "libdl", "libm", "libmvec", "libpthread", "libresolv", "librt", "libutil"});
}

class TextSink final : public ByteSink {
public:
    Result<> write(Bytes bytes) override
    {
        text.append(bytes.data(), bytes.size());
        return {};
    }

    std::string text;
};

} // namespace

Result<Agent> Agent::gather(const Task& task)
{
    const Path loader = systemLoader();
    if (loader.empty() || isUploadedAgent())
        return fail(ErrorKind::Unsupported, {},
                    "this Cairn cannot upload itself; set CAIRN_REMOTE_PROGRAM to a cairnctl on the server");
    Agent agent;
    agent.m_files["glibc/loader"].text = loader.native() + '\n';
    agent.m_files["glibc/" + nameOf(loader)].source = loader;
    CAIRN_TRY(agent.addProgram(CAIRN_TRY(installedCairnctl()), "bin/cairnctl", task));
    CAIRN_TRY(agent.addProgram(CAIRN_TRY(installedFile("hdf5-reader")), "lib/cairn/hdf5-reader", task));
    if (const Path sqlite = fileOfLibrary("libsqlite3.so.0"); !sqlite.empty())
        agent.addLibrary(sqlite);
    agent.addRestOfGlibc(fileOfLibrary("libc.so.6").parent_path());
    CAIRN_TRY(agent.describe(task));
    return agent;
}

Result<> Agent::addProgram(const Path& program, const std::string& launcher, const Task& task)
{
    m_files[launcher].text = launcherScript;
    m_files["libexec/" + nameOf(program)].source = program;
    const ProgramResult listed =
        CAIRN_TRY(runProgram({"/usr/bin/env", "-u", "LD_PRELOAD", systemLoader(), "--list", program}, task));
    if (!listed.succeeded)
        return fail(ErrorKind::Unreadable, program, "its libraries cannot be listed: {}", trimmed(listed.output));
    for (const std::string_view line : split(listed.output, '\n')) { // "NAME => FILE (ADDRESS)"
        const std::size_t arrow = line.find(" => /");
        if (arrow != std::string_view::npos && !contains(line.substr(0, arrow), "/"))
            addLibrary(line.substr(arrow + 4, line.rfind(" (") - arrow - 4));
    }
    return {};
}

void Agent::addLibrary(const Path& file)
{
    m_files[(isOfGlibc(nameOf(file)) ? "glibc/" : "lib/cairn/runtime/") + nameOf(file)].source = file;
}

/// What is loaded later must not draw in parts of the server's own, older C library.
void Agent::addRestOfGlibc(const Path& folder)
{
    for (const char* name : {"libdl.so.2", "libpthread.so.0", "libresolv.so.2", "librt.so.1", "gconv/UTF-16.so"}) {
        if (statTarget(realFileSystem(), folder / name))
            m_files["glibc/" + nameOf(name)].source = folder / name;
    }
    m_files["glibc/gconv-modules"].text = "module UTF-16// INTERNAL UTF-16 1\n";
}

Result<SourcePtr> Agent::contentsOf(const File& file)
{
    return file.source.empty() ? memorySource(file.text) : realFileSystem().open(file.source);
}

Result<> Agent::describe(const Task& task)
{
    Task quiet = task.quiet();
    for (const auto& [path, file] : m_files) {
        const SourcePtr contents = CAIRN_TRY(contentsOf(file));
        Sha256 digest;
        CAIRN_TRY(forEachBlock(*contents, quiet, [&](Bytes bytes) {
            digest.add(bytes);
            return Result<>();
        }));
        m_manifest +=
            fmt::format("{}{} {} {}", m_manifest.empty() ? "" : "\n", digest.finishHex(), contents->size(), path);
    }
    return {};
}

std::string Agent::name() const
{
    Sha256 digest;
    digest.add(m_manifest);
    return "cairn-agent-" + digest.finishHex().substr(0, 32);
}

Result<std::string> Agent::compressed(const Task& task) const
{
    Task quiet = task.quiet();
    TextSink members;
    for (const auto& [path, file] : m_files)
        CAIRN_TRY(writeGzip(*CAIRN_TRY(contentsOf(file)), members, 2, quiet));
    return std::move(members.text);
}

} // namespace cairn
