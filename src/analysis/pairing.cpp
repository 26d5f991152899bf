// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/pairing.h"

#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

namespace cairn {
namespace {

std::string unwrapped(const std::string& name)
{
    std::string bare = "/" + replaceAll(name, "_orig_mod.", "");
    while (contains(bare, "/module."))
        bare = replaceAll(bare, "/module.", "/");
    return bare.substr(1);
}

/// The length of the container's name with its slash. An optimizer's `state/3/exp_avg` stays whole.
std::size_t containerLength(std::string_view name)
{
    const std::size_t state = ("/" + std::string(name)).rfind("/state/");
    const bool perParameter = state != std::string::npos && name.size() > state + 6 && isDigit(name[state + 6])
                              && contains(name.substr(state + 6), "/");
    return perParameter ? state : name.rfind('/') + 1;
}

class Matcher {
public:
    Matcher(std::vector<std::string> a, std::vector<std::string> b)
        : m_a(std::move(a))
        , m_b(std::move(b))
        , m_takenA(m_a.size())
        , m_takenB(m_b.size())
    {
    }

    Pairing run()
    {
        match("", "");
        const bool anyWrapped = unwrapAll(m_a) + unwrapAll(m_b) > 0;
        if (anyWrapped && match("", "") > 0)
            m_pairing.mapping.emplace_back("the prefixes 'module.' and '_orig_mod.' were ignored");
        for (int round = 0; round < 8 && matchContainers(); ++round) {
        }
        std::ranges::sort(m_pairing.pairs);
        return std::move(m_pairing);
    }

private:
    int unwrapAll(std::vector<std::string>& names)
    {
        int changed = 0;
        for (std::string& name : names) {
            std::string bare = unwrapped(name);
            changed += bare != name ? 1 : 0;
            name = std::move(bare);
        }
        m_anyWrapped = m_anyWrapped || changed > 0;
        return changed;
    }

    /// Pairs free names that are equal after these prefixes.
    std::size_t match(std::string_view prefixA, std::string_view prefixB)
    {
        std::unordered_map<std::string_view, std::vector<std::size_t>> free;
        for (std::size_t j = m_b.size(); j-- > 0;) {
            if (!m_takenB[j] && m_b[j].starts_with(prefixB))
                free[std::string_view(m_b[j]).substr(prefixB.size())].push_back(j);
        }
        const std::size_t before = m_pairing.pairs.size();
        for (std::size_t i = 0; i < m_a.size(); ++i) {
            if (m_takenA[i] || !m_a[i].starts_with(prefixA))
                continue;
            const auto found = free.find(std::string_view(m_a[i]).substr(prefixA.size()));
            if (found == free.end() || found->second.empty())
                continue;
            m_pairing.pairs.emplace_back(i, found->second.back());
            m_takenA[i] = true;
            m_takenB[found->second.back()] = true;
            found->second.pop_back();
        }
        return m_pairing.pairs.size() - before;
    }

    /// By the rest of the name, the containers that have nothing paired yet.
    static auto freeContainers(const std::vector<std::string>& names, const std::vector<bool>& taken)
    {
        std::set<std::string_view> used;
        for (std::size_t i = 0; i < names.size(); ++i) {
            if (taken[i])
                used.insert(std::string_view(names[i]).substr(0, containerLength(names[i])));
        }
        std::unordered_map<std::string_view, std::vector<std::string_view>> containers;
        for (const std::string_view name : names) {
            const std::size_t length = containerLength(name);
            // A position in a list says nothing about what a tensor is.
            if (!used.contains(name.substr(0, length)) && !parseInteger(name.substr(length))
                && containers[name.substr(length)].size() < 8)
                containers[name.substr(length)].push_back(name.substr(0, length));
        }
        return containers;
    }

    /// Pairs the two containers that share the most names, preferring live weights to their moving average.
    bool matchContainers()
    {
        auto inB = freeContainers(m_b, m_takenB);
        std::map<std::pair<std::string_view, std::string_view>, std::size_t> shared;
        for (const auto& [rest, containers] : freeContainers(m_a, m_takenA)) {
            for (const std::string_view a : containers) {
                for (const std::string_view b : inB[rest])
                    ++shared[{a, b}];
            }
        }
        if (shared.empty())
            return false;
        const auto [a, b] = std::ranges::max_element(shared, {}, [](const auto& entry) {
                                return std::pair(entry.second, hasWord(entry.first.first, {"ema"})
                                                                   == hasWord(entry.first.second, {"ema"}));
                            })->first;
        match(a, b);
        const auto shown = [](std::string_view name) {
            return name.empty() ? "the top level" : fmt::format("'{}'", name);
        };
        m_pairing.mapping.push_back(fmt::format("{} in A was paired with {} in B{}", shown(a), shown(b),
                                                m_anyWrapped ? ", ignoring 'module.' and '_orig_mod.'" : ""));
        return true;
    }

    std::vector<std::string> m_a;
    std::vector<std::string> m_b;
    std::vector<bool> m_takenA;
    std::vector<bool> m_takenB;
    bool m_anyWrapped = false;
    Pairing m_pairing;
};

} // namespace

Pairing pairTensors(const std::vector<std::string>& a, const std::vector<std::string>& b)
{
    return Matcher(a, b).run();
}

} // namespace cairn
