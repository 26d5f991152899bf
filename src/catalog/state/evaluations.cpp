// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/state/evaluations.h"

#include "base/digest.h"
#include "base/json.h"
#include "catalog/contents/sameness.h"
#include "catalog/contents/storedfacts.h"
#include "catalog/state/runstate.h"
#include "formats/open.h"

#include <algorithm>

namespace cairn {
namespace {

Result<EvaluationRecord> readEvaluationRecord(FileSystem& fs, const Path& file)
{
    const Json json = CAIRN_TRY(readVersionedFile(fs, file));
    const auto text = [&](std::string_view key) { return stringAt(json, key).value_or(""); };
    EvaluationRecord record{.key = pathFromJson(member(json, "path")).value_or(Path()),
                            .command = text("command"),
                            .weights = text("weights"),
                            .step = integerAt(json, "step"),
                            .error = text("error"),
                            .output = text("output"),
                            .time = integerAt(json, "time").value_or(0),
                            .stamp = text("stamp"),
                            .sample = text("sample"),
                            .modified = integerAt(json, "modified").value_or(0)};
    record.wasCast = member(json, "cast") == true;
    const bool isDigest = record.output.find_first_not_of("0123456789abcdef") == std::string::npos;
    if (record.key.empty() || record.weights.empty() || !isDigest)
        return corrupt(file, "it is not the record of an evaluation");
    for (const auto& [name, value] : member(json, "metrics").items()) {
        if (value.is_number())
            record.metrics[name] = value.get<double>();
    }
    return record;
}

} // namespace

std::string EvaluationRecord::name() const
{
    FastDigest digest;
    digest.add(command + weights + key.native());
    return digest.hex();
}

Path evaluationsFolder(const Path& run)
{
    return stateFolder(run) / "evaluations";
}

Path logOf(const Path& run, const EvaluationRecord& record)
{
    return evaluationsFolder(run) / (record.name() + ".log");
}

std::vector<EvaluationRecord> readEvaluationRecords(FileSystem& fs, const Path& run, std::vector<Error>& problems)
{
    const auto entries = fs.list(evaluationsFolder(run));
    if (!entries && !entries.failedAs(ErrorKind::NotFound))
        problems.push_back(entries.error());
    std::vector<EvaluationRecord> records;
    for (const DirEntry& entry : entries.value_or(std::vector<DirEntry>())) {
        if (!entry.name.ends_with(".json"))
            continue;
        if (auto record = readEvaluationRecord(fs, evaluationsFolder(run) / entry.name))
            records.push_back(std::move(*record));
        else
            problems.push_back(record.error());
    }
    std::ranges::sort(records, {}, &EvaluationRecord::time);
    return records;
}

Path fileOf(const Path& run, const EvaluationRecord& record)
{
    return evaluationsFolder(run) / (record.name() + ".json");
}

std::string textOf(const EvaluationRecord& record)
{
    Json json{{"version", stateVersion},
              {"path", pathToJson(record.key)},
              {"command", record.command},
              {"weights", record.weights},
              {"step", record.step ? Json(*record.step) : Json()},
              {"metrics", record.metrics},
              {"error", record.error},
              {"output", record.output},
              {"time", record.time},
              {"stamp", record.stamp},
              {"sample", record.sample},
              {"modified", record.modified}};
    if (record.wasCast)
        json["cast"] = true;
    return pythonJson(json) + '\n';
}

Result<> writeEvaluationRecord(FileSystem& fs, const Path& run, const EvaluationRecord& record)
{
    return writeAtomically(fs, fileOf(run, record), textOf(record));
}

std::string stampOf(const Checkpoint& checkpoint)
{
    FastDigest digest;
    for (const TreeEntry& file : checkpoint.files)
        digest.add(
            fmt::format("{}/{} {} {}", nameOf(file.path), file.info.size, file.info.modified, file.info.touched));
    return digest.hex();
}

Result<std::string> identityOf(FileSystem& fs, const Checkpoint& checkpoint, const Task& task)
{
    const Contents contents = CAIRN_TRY(openWholeSave(fs, checkpoint, task));
    std::vector<const Tensor*> weights;
    for (const Tensor& tensor : contents.tensors) {
        if (tensor.role() == Role::Weights)
            weights.push_back(&tensor);
    }
    const auto isDense = [](const Tensor* tensor) { return tensor->kind == TensorKind::Dense; };
    if (!weights.empty() && contents.problems.empty() && std::ranges::all_of(weights, isDense))
        return digestOfTensors(weights, false, task);
    FastDigest digest;
    Task quiet = task.quiet();
    for (const TreeEntry& file : checkpoint.files) {
        const SourcePtr plain = CAIRN_TRY(unwrapFully(CAIRN_TRY(fs.open(file.path)), task));
        digest.add(CAIRN_TRY(digestOf(*plain, quiet)));
    }
    return digest.hex();
}

} // namespace cairn
