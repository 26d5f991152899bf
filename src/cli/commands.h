// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "workspace/watch.h"

namespace cairn::cli {

class Console;

/// Every flag of every verb. main.cpp says which verb takes which.
struct Arguments {
    std::vector<Path> paths;
    bool json = false;
    bool deep = false;
    bool valid = false;
    bool yes = false;
    bool empty = false;
    bool force = false;
    bool permanent = false;
    bool copy = false;
    bool once = false;
    std::optional<std::string> note;
    std::set<Why> overrides;
    std::vector<Path> putBack;
    std::optional<std::uint64_t> trashLimit;
    std::optional<std::int64_t> interval;
    InspectOptions inspect;
    ChangeOptions change;
    RetentionRules rules;
    int level = defaultGzipLevel;
    std::string format;
    std::string mark;
    bool delta = false;
    bool chance = false;
    std::string destination;
    std::string dtype;
    std::vector<std::string> extras;
    std::vector<std::string> metrics; ///< NAME=VALUE
    ModelChoice model;
    ExportOptions exporting;
    AverageOptions averaging;
    std::optional<std::int64_t> fullEvery;
    RegisterOptions registering;
    PublishOptions publishing;
    std::int64_t step = 0;
    std::vector<std::string> requiredKeys;
};

struct Context {
    const Workspace& workspace;
    const Arguments& arguments;
    Console& console;
    Task& task;
};

/// Prints its result and returns the exit status, or returns an error having printed nothing.
using Command = Result<int> (*)(const Context&);

Result<int> scan(const Context& context);
Result<int> checkLayout(const Context& context);
Result<int> history(const Context& context);
Result<int> inspect(const Context& context);
Result<int> validate(const Context& context);
Result<int> compare(const Context& context);
Result<int> best(const Context& context);
Result<int> latest(const Context& context);
Result<int> find(const Context& context);
Result<int> stats(const Context& context);
Result<int> devices(const Context& context);
Result<int> cat(const Context& context);

Result<int> prune(const Context& context);
Result<int> remove(const Context& context);
Result<int> repair(const Context& context);
Result<int> watch(const Context& context);
Result<int> note(const Context& context);
Result<int> promote(const Context& context);
Result<int> pin(const Context& context);
Result<int> unpin(const Context& context);
Result<int> compress(const Context& context);
Result<int> strip(const Context& context);
Result<int> rank(const Context& context);
Result<int> mark(const Context& context);
Result<int> restore(const Context& context);
Result<int> undo(const Context& context);
Result<int> trash(const Context& context);
Result<int> orphans(const Context& context);

Result<int> exportWeights(const Context& context);
Result<int> average(const Context& context);
Result<int> incremental(const Context& context);
Result<int> standAlone(const Context& context);
Result<int> registerFile(const Context& context);
Result<int> publish(const Context& context);

} // namespace cairn::cli
