// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/open.h"
#include "formats/tensorreader.h"
#include "metrics/readers.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cairn {
namespace {

Result<std::vector<double>> numbersOf(const Tensor& array, const Path& file, const Task& task)
{
    constexpr std::uint64_t mostNumbers = 10'000'000;
    if (array.elements() > mostNumbers)
        return fail(ErrorKind::Unsupported, file, "'{}' has more than {} numbers", array.name, mostNumbers);
    std::string bytes(array.bytes(), '\0');
    CAIRN_TRY(TensorReader(array, task).read(bytes));
    std::vector<double> numbers;
    for (std::size_t at = 0; at < bytes.size(); at += sizeOf(array.dtype))
        numbers.push_back(elementValue(array.dtype, bytes.data() + at));
    return numbers;
}

} // namespace

Result<History> readEvaluations(ByteSource& source, const Task& task)
{
    const Contents contents = CAIRN_TRY(openSource(source.shared_from_this(), task));
    const auto arrayNamed = [&](std::string_view name) -> const Tensor* {
        const auto found = std::ranges::find(contents.tensors, name, &Tensor::name);
        const bool isUsable = found != contents.tensors.end() && found->kind == TensorKind::Dense
                              && !isComplex(found->dtype) && !found->shape.empty() && found->elements() > 0;
        return isUsable ? &*found : nullptr;
    };
    if (!arrayNamed("timesteps") || !arrayNamed("results"))
        return fail(ErrorKind::Unsupported, source.path(), "it lacks the arrays 'timesteps' and 'results'");
    const std::vector<double> steps = CAIRN_TRY(numbersOf(*arrayNamed("timesteps"), source.path(), task));
    if (!std::ranges::all_of(steps, [](double step) { return std::abs(step) < 0x1p62; }))
        return corrupt(source.path(), "its timesteps are not all numbers");

    History history;
    for (const auto& [name, metric] : {std::pair("results", "eval/mean_reward"),
                                       {"ep_lengths", "eval/mean_ep_length"},
                                       {"successes", "eval/success_rate"}}) {
        const Tensor* array = arrayNamed(name);
        if (!array)
            continue;
        if (array->shape[0] != std::ssize(steps))
            return corrupt(source.path(), "'{}' has {} rows for {} timesteps", name, array->shape[0], steps.size());
        const std::vector<double> values = CAIRN_TRY(numbersOf(*array, source.path(), task));
        const std::size_t episodes = values.size() / steps.size();
        for (std::size_t row = 0; row < steps.size(); ++row) {
            const auto own = std::span(values).subspan(row * episodes, episodes);
            history.series[metric].push_back({steps[row], std::reduce(own.begin(), own.end()) / double(episodes)});
        }
    }
    Task quiet = task.quiet();
    for (const SourcePtr& member : contents.checked)
        CAIRN_TRY(member->verify(quiet));
    history.settle();
    return history;
}

} // namespace cairn
