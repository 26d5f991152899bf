// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/crosspairing.h"

#include "base/text.h"
#include "formats/tensorreader.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace cairn {
namespace {

using AxisOrder = std::vector<std::size_t>;
using Sample = std::vector<double>;

/// The orders in which frameworks keep the axes of one kernel: as it is, and with the channels at the other end.
std::vector<AxisOrder> likelyOrders(std::size_t rank)
{
    AxisOrder same(rank);
    std::iota(same.begin(), same.end(), 0);
    if (rank <= 2)
        return rank == 2 ? std::vector<AxisOrder>{same, {1, 0}} : std::vector<AxisOrder>{same};
    AxisOrder depthwiseFirst = same;
    std::ranges::rotate(depthwiseFirst, depthwiseFirst.end() - 2);
    AxisOrder channelsFirst = depthwiseFirst;
    std::swap(channelsFirst[0], channelsFirst[1]);
    AxisOrder depthwiseLast = same;
    std::ranges::rotate(depthwiseLast, depthwiseLast.begin() + 2);
    AxisOrder channelsLast = depthwiseLast;
    std::swap(channelsLast[rank - 2], channelsLast[rank - 1]);
    return {same, channelsFirst, channelsLast, depthwiseFirst, depthwiseLast};
}

Result<Sample> sampleOf(const Tensor& tensor, const Task& task)
{
    constexpr std::uint64_t mostValues = 64;
    const std::size_t size = sizeOf(tensor.dtype);
    std::string bytes(std::min(tensor.elements(), mostValues) * size, '\0');
    CAIRN_TRY(TensorReader(tensor, task, bytes.size()).read(bytes));
    Sample sample;
    for (std::size_t at = 0; at < bytes.size(); at += size)
        sample.push_back(elementValue(tensor.dtype, bytes.data() + at));
    return sample;
}

/// 0 for equal samples, and about 1 for unrelated ones. What they have in common, as two scales near 1 do, is left out.
double unlikeness(const Sample& one, const Sample& other)
{
    const double mean = std::reduce(one.begin(), one.end()) / double(one.size());
    double apart = 0;
    double spread = 0;
    for (std::size_t i = 0; i < one.size(); ++i) {
        apart += std::pow(one[i] - other[i], 2);
        spread += std::pow(one[i] - mean, 2) + std::pow(other[i] - mean, 2);
    }
    const double share = apart == 0 ? 0 : apart / spread;
    return std::isfinite(share) ? share : HUGE_VAL;
}

class ValueMatcher {
public:
    ValueMatcher(const std::vector<Tensor>& a, std::vector<Tensor>& b, Pairing& pairing, const Task& task)
        : m_a(a)
        , m_b(b)
        , m_pairing(pairing)
        , m_task(task)
    {
    }

    Result<> run()
    {
        constexpr std::size_t mostOfOneShape = 1024; // each is set against each
        std::vector<bool> takenA(m_a.size());
        std::vector<bool> takenB(m_b.size());
        for (const auto& [i, j] : m_pairing.pairs) {
            takenA[i] = true;
            takenB[j] = true;
        }
        const auto inB = bySizes(m_b, takenB);
        const std::size_t byName = m_pairing.pairs.size();
        for (const auto& [sizes, own] : bySizes(m_a, takenA)) {
            const auto others = inB.find(sizes);
            if (others != inB.end() && std::max(own.size(), others->second.size()) <= mostOfOneShape)
                CAIRN_TRY(match(own, others->second));
        }
        if (const std::size_t count = m_pairing.pairs.size() - byName; count > 0)
            m_pairing.mapping.push_back(
                fmt::format("of the tensors with no name in common, {} paired by shape and values",
                            count == 1 ? "1 was" : formatCount(count) + " were"));
        if (m_turned > 0)
            m_pairing.mapping.push_back(
                fmt::format("the axes of {} in B were put in the order of A", countOf(m_turned, "tensor")));
        std::ranges::sort(m_pairing.pairs);
        return {};
    }

private:
    struct Candidate {
        std::size_t index;
        AxisOrder order;
        Shape shape;
        Sample sample;
    };
    struct Offer {
        double unlikeness;
        std::size_t index;
        const Candidate* candidate;
    };

    static std::map<Shape, std::vector<std::size_t>> bySizes(const std::vector<Tensor>& tensors,
                                                             const std::vector<bool>& taken)
    {
        std::map<Shape, std::vector<std::size_t>> groups;
        for (std::size_t i = 0; i < tensors.size(); ++i) {
            const Tensor& tensor = tensors[i];
            const bool hasValues =
                tensor.kind == TensorKind::Dense && tensor.elements() > 0 && !isComplex(tensor.dtype);
            if (taken[i] || !hasValues || tensor.role() != Role::Weights)
                continue;
            Shape sizes = tensor.shape;
            std::ranges::sort(sizes);
            groups[sizes].push_back(i);
        }
        return groups;
    }

    Result<std::vector<Candidate>> candidatesAmong(const std::vector<std::size_t>& others,
                                                   const std::set<Shape>& shapes) const
    {
        std::vector<Candidate> candidates;
        for (const std::size_t j : others) {
            for (const AxisOrder& order : likelyOrders(m_b[j].shape.size())) {
                if (const Tensor turned = transposed(m_b[j], order); shapes.contains(turned.shape)) {
                    Sample sample = CAIRN_TRY(sampleOf(turned, m_task));
                    candidates.push_back({j, order, turned.shape, std::move(sample)});
                }
            }
        }
        return candidates;
    }

    /// The most alike first. Unrelated values are paired only where neither has another choice.
    Result<> match(const std::vector<std::size_t>& own, const std::vector<std::size_t>& others)
    {
        constexpr double relatedBelow = 0.4;
        std::set<Shape> shapes;
        for (const std::size_t i : own)
            shapes.insert(m_a[i].shape);
        const std::vector<Candidate> candidates = CAIRN_TRY(candidatesAmong(others, shapes));
        std::vector<Offer> offers;
        for (const std::size_t i : own) {
            const Sample sample = CAIRN_TRY(sampleOf(m_a[i], m_task));
            for (const Candidate& candidate : candidates) {
                if (candidate.shape == m_a[i].shape)
                    offers.push_back({unlikeness(sample, candidate.sample), i, &candidate});
            }
        }
        std::ranges::stable_sort(offers, {}, &Offer::unlikeness);
        std::set<std::size_t> freeA(own.begin(), own.end());
        std::set<std::size_t> freeB(others.begin(), others.end());
        for (const Offer& offer : offers) {
            const std::size_t j = offer.candidate->index;
            const bool isOnlyChoice = freeA.size() == 1 && freeB.size() == 1;
            if (!freeA.contains(offer.index) || !freeB.contains(j)
                || (offer.unlikeness >= relatedBelow && !isOnlyChoice))
                continue;
            freeA.erase(offer.index);
            freeB.erase(j);
            m_pairing.pairs.emplace_back(offer.index, j);
            m_turned += std::ranges::is_sorted(offer.candidate->order) ? 0 : 1;
            m_b[j] = transposed(std::move(m_b[j]), offer.candidate->order);
        }
        return {};
    }

    const std::vector<Tensor>& m_a;
    std::vector<Tensor>& m_b;
    Pairing& m_pairing;
    const Task& m_task;
    std::size_t m_turned = 0;
};

/// Only with dots: a leaf such as `kernel` or `0` says nothing about which layer it is of.
std::vector<std::string> tellingNames(const Contents& contents, std::string_view side)
{
    std::vector<std::string> names;
    for (const Tensor& tensor : contents.tensors) {
        const bool tells =
            !contents.nestsItsLayers() && (contains(nameOf(Path(tensor.name)), ".") || !contains(tensor.name, "/"));
        names.push_back(tells ? tensor.name : fmt::format("{} {}", side, names.size()));
    }
    return names;
}

/// Without its first few parts; empty if it has no more than those, or only a leaf.
std::string_view beneath(std::string_view name, int levels)
{
    for (int level = 0; level < levels && !name.empty(); ++level)
        name.remove_prefix(std::min(name.find('/'), name.size() - 1) + 1);
    return levels == 0 || contains(name, "/") ? name : std::string_view();
}

/// Names that are equal beneath those of the files or items that hold them, such as `ckpt-1.index/` or `default/`.
Pairing pairBeneathContainers(const std::vector<Tensor>& a, const std::vector<Tensor>& b)
{
    Pairing best;
    for (const auto& [levelsA, levelsB] : {std::pair(0, 0), {0, 1}, {1, 0}, {1, 1}, {0, 2}, {2, 0}, {1, 2}, {2, 1}}) {
        std::multimap<std::string_view, std::size_t> inB;
        for (std::size_t j = 0; j < b.size(); ++j)
            inB.emplace(beneath(b[j].name, levelsB), j);
        Pairing found;
        for (std::size_t i = 0; i < a.size(); ++i) {
            const std::string_view name = beneath(a[i].name, levelsA);
            if (const auto other = inB.lower_bound(name); !name.empty() && other != inB.end() && other->first == name)
                found.pairs.emplace_back(i, inB.extract(other).mapped());
        }
        if (levelsA + levelsB > 0)
            found.mapping.emplace_back("the files or items that the names begin with were ignored");
        if (found.pairs.size() > best.pairs.size())
            best = std::move(found);
    }
    return best;
}

} // namespace

Result<Pairing> pairAcrossFrameworks(Contents& a, Contents& b, const Task& task)
{
    const auto isCounter = [](const Tensor& tensor) { return tensor.name.ends_with("num_batches_tracked"); };
    const bool onlyOneCounts = std::ranges::any_of(a.tensors, isCounter) != std::ranges::any_of(b.tensors, isCounter);
    if (onlyOneCounts) {
        std::erase_if(a.tensors, isCounter);
        std::erase_if(b.tensors, isCounter);
    }
    Pairing pairing = a.framework == b.framework ? pairBeneathContainers(a.tensors, b.tensors)
                                                 : pairTensors(tellingNames(a, "A"), tellingNames(b, "B"));
    if (onlyOneCounts)
        pairing.mapping.emplace_back("PyTorch's counters 'num_batches_tracked' were left out");
    CAIRN_TRY(ValueMatcher(a.tensors, b.tensors, pairing, task).run());
    return pairing;
}

} // namespace cairn
