// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/hosts.h"

#include "api/values/address.h"
#include "base/encoding.h"
#include "base/filesystem.h"
#include "base/text.h"

#include <iomanip>
#include <sstream>

#include <glob.h>

#include <set>

namespace cairn {
namespace {

/// The keyword of a line in lower case, and then its arguments.
std::vector<std::string> wordsOfDirective(std::string_view line)
{
    line = trimmed(line);
    const std::size_t end = std::min(line.find_first_of(" \t="), line.size());
    std::vector<std::string> words{lowered(line.substr(0, end))};
    std::istringstream rest{std::string(line.substr(std::min(line.find_first_not_of(" \t=", end), line.size())))};
    for (std::string word; rest >> std::quoted(word) && !word.starts_with('#');)
        words.push_back(word);
    return words;
}

std::vector<Path> filesMatching(const Path& pattern)
{
    glob_t found{};
    std::vector<Path> files;
    if (::glob(pattern.c_str(), GLOB_TILDE, nullptr, &found) == 0) // NOLINT(concurrency-mt-unsafe): it only reads HOME
        files.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    ::globfree(&found);
    return files;
}

class HostLister {
public:
    explicit HostLister(Path folder)
        : m_folder(std::move(folder))
    {
    }

    void read(const Path& file)
    {
        constexpr std::size_t mostFiles = 200;
        if (m_files.size() >= mostFiles || !m_files.insert(file).second)
            return;
        const std::string text =
            readTextFile(realFileSystem(), file, 4 * MiB).value_or(""); // ssh will say what is amiss
        for (const std::string_view line : split(text, '\n')) {
            const std::vector<std::string> words = wordsOfDirective(line);
            for (const std::string& argument : std::span(words).subspan(1)) {
                if (words[0] == "host")
                    add(argument);
                else if (words[0] == "include")
                    include(argument);
            }
        }
    }

    std::vector<std::string> hosts;

private:
    void add(const std::string& name)
    {
        const bool isPattern = !Login::parse(std::string(sshScheme) + name);
        if (!isPattern && m_names.insert(name).second)
            hosts.push_back(name);
    }

    void include(const std::string& pattern)
    {
        for (const Path& file : filesMatching(pattern.starts_with('~') ? Path(pattern) : m_folder / pattern))
            read(file);
    }

    const Path m_folder;
    std::set<Path> m_files;
    std::set<std::string> m_names;
};

} // namespace

std::vector<std::string> hostsInSshConfig(const Path& file)
{
    HostLister lister(file.parent_path());
    lister.read(file);
    return std::move(lister.hosts);
}

} // namespace cairn
