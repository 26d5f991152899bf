// SPDX-License-Identifier: GPL-3.0-or-later
#include "workspace/validationstore.h"

#include "base/json.h"
#include "catalog/storedfacts.h"

#include <algorithm>

namespace cairn {
namespace {

/// Raise the suffix when the same file would get another verdict.
constexpr const char* judge = CAIRN_VERSION "/2";
constexpr std::size_t mostEntries = 50'000;

Verdict verdictAt(const Json& json)
{
    return Verdict(std::clamp<std::int64_t>(integerAt(json, "verdict").value_or(0), 0, std::int64_t(Verdict::Corrupt)));
}

} // namespace

void ValidationStore::listOnce()
{
    if (m_signatures)
        return;
    m_signatures.emplace();
    std::vector<DirEntry> entries = m_fs.list(m_folder).value_or(std::vector<DirEntry>());
    std::ranges::sort(entries, std::greater(), [](const DirEntry& entry) { return entry.info.modified; });
    for (const DirEntry& entry : entries) {
        if (m_signatures->size() < mostEntries)
            m_signatures->insert(entry.name);
        else
            std::ignore = m_fs.remove(m_folder / entry.name);
    }
}

void ValidationStore::save(const Validation& validation)
{
    // A refusal to read may end without the file changing.
    if (m_folder.empty() || std::ranges::count(validation.findings, "unreadable", &Finding::code) > 0)
        return;
    Json json{{"program", judge},
              {"verdict", int(validation.verdict)},
              {"finite", validation.finiteWeights},
              {"complete", validation.complete},
              {"resumable", validation.resumable},
              {"tensors", validation.tensors},
              {"device", validation.device},
              {"findings", Json::array()}};
    for (const Finding& f : validation.findings)
        json["findings"].push_back(
            {{"verdict", int(f.verdict)}, {"code", f.code}, {"message", f.message}, {"tensor", f.tensor}});
    const std::scoped_lock lock(m_mutex);
    listOnce();
    const Path path = m_folder / validation.signature;
    std::ignore = makeFolders(m_fs, m_folder);
    std::ignore = m_fs.remove(path);
    if (const auto file = m_fs.create(path);
        file && (*file)->write(json.dump(-1, ' ', false, Json::error_handler_t::replace)))
        m_signatures->insert(validation.signature);
}

std::vector<Validation> ValidationStore::load(const Run& run)
{
    std::vector<Validation> known;
    const std::scoped_lock lock(m_mutex);
    if (!m_folder.empty())
        listOnce();
    if (!m_signatures || m_signatures->empty())
        return known;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        const std::string signature = signatureOf(checkpoint);
        const Json json =
            m_signatures->contains(signature) ? readJsonFile(m_fs, m_folder / signature).value_or(Json()) : Json();
        if (member(json, "program") != judge) // another release may judge otherwise
            continue;
        Validation& validation = known.emplace_back(Validation{checkpoint.path,
                                                               verdictAt(json),
                                                               {},
                                                               member(json, "finite") == true,
                                                               member(json, "complete") == true,
                                                               member(json, "resumable") == true,
                                                               std::size_t(integerAt(json, "tensors").value_or(0)),
                                                               stringAt(json, "device").value_or(""),
                                                               signature});
        for (const Json& f : member(json, "findings"))
            validation.findings.push_back({verdictAt(f), stringAt(f, "code").value_or(""),
                                           stringAt(f, "message").value_or(""), stringAt(f, "tensor").value_or("")});
    }
    return known;
}

} // namespace cairn
