// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/imports.h"

#include "base/text.h"

#include <algorithm>

namespace cairn {
namespace {

bool isPlainData(std::string_view module, std::string_view name)
{
    if (module == "builtins")
        return isOneOf(name, {"set",   "frozenset", "dict",  "list",   "tuple",    "int",     "long",
                              "float", "complex",   "bool",  "str",    "unicode",  "bytes",   "bytearray",
                              "range", "xrange",    "slice", "object", "NoneType", "Ellipsis"});
    if (module == "torch")
        return name.ends_with("Storage") || name.ends_with("Tensor") || dtypeNamed(name) || name.starts_with("per_")
               || isOneOf(name, {"Size", "device", "qint8", "quint8", "qint32", "strided"});
    if (module == "torch._utils" || module == "torch._tensor" || module == "torch.tensor")
        return name.starts_with("_rebuild_");
    if (module.starts_with("numpy"))
        return isOneOf(name, {"dtype", "ndarray", "_reconstruct", "scalar", "_frombuffer", "SeedSequence",
                              "__pyx_unpickle_SeedSequence"})
               || module == "numpy.random._pickle" || module == "numpy.dtypes" || dtypeNamed(name);
    return isOneOf(module, {"datetime", "decimal", "fractions", "torch.jit._pickle"}) || module.starts_with("__torch__")
           || (module.starts_with("pathlib") && name.ends_with("Path"))
           || (module == "collections" && isOneOf(name, {"OrderedDict", "defaultdict", "deque", "Counter", "ChainMap"}))
           || isOneOf(fmt::format("{}.{}", module, name),
                      {"_codecs.encode", "copyreg._reconstructor", "argparse.Namespace", "types.SimpleNamespace",
                       "uuid.UUID", "array.array", "array._array_reconstructor", "re._compile", "random.Random",
                       "time.struct_time", "zoneinfo.ZoneInfo", "typing.Any", "torch.storage.UntypedStorage",
                       "torch.storage._load_from_bytes", "torch.serialization._get_layout",
                       "torch.nn.parameter.Parameter"});
}

/// These can do harm if only they are handed to something else.
bool reachesOutside(std::string_view module)
{
    return isOneOf(
        module.substr(0, module.find('.')),
        {"builtins",        "os",        "posix",    "nt",        "subprocess", "sys",    "socket",      "shutil",
         "runpy",           "importlib", "ctypes",   "pty",       "code",       "pickle", "_pickle",     "marshal",
         "webbrowser",      "urllib",    "http",     "requests",  "pip",        "pdb",    "bdb",         "timeit",
         "multiprocessing", "asyncio",   "operator", "_operator", "io",         "_io",    "cloudpickle", "dill"});
}

std::string listed(std::vector<std::string> names)
{
    constexpr std::size_t shown = 3;
    const std::size_t count = names.size();
    names.resize(std::min(count, shown));
    return join(names, ", ") + (count > shown ? fmt::format(" and {} more", count - shown) : "");
}

} // namespace

std::vector<Finding> importFindings(const Contents& contents, const Path& folder)
{
    std::vector<Finding> findings;
    for (const auto& [file, imports] : contents.imports) {
        std::vector<std::string> run;
        std::vector<std::string> needed;
        for (const auto& [global, use] : imports) {
            const std::string_view module = std::string_view(global).substr(0, global.rfind('.'));
            const std::string_view name = std::string_view(global).substr(module.size() + 1);
            if (isPlainData(module, name) || (global == "builtins.getattr" && use != ImportUse::Called))
                continue;
            const std::string_view bare = name.substr(std::min(name.find_first_not_of('_'), name.size()));
            const bool isClass = !bare.empty() && lowered(bare.substr(0, 1)) != bare.substr(0, 1);
            (reachesOutside(module) || (use == ImportUse::Called && !isClass) ? run : needed).push_back(global);
        }
        const std::string where = relativePath(file, folder).native();
        if (!run.empty())
            findings.push_back(
                {Verdict::Warning, FindingCode::RunsCode,
                 fmt::format("{}: loading it in Python would run {}; load it only if you trust its source", where,
                             listed(run))});
        // The Trainer writes its arguments for the record, and loads its checkpoints without them.
        const bool isNeverLoaded = nameOf(file) == "training_args.bin" && !contents.tensors.empty();
        if (!needed.empty() && !isNeverLoaded)
            findings.push_back({Verdict::Ok, FindingCode::NeedsClasses,
                                fmt::format("{}: it loads only with weights_only=False, where Python can import {}",
                                            where, listed(needed))});
    }
    return findings;
}

} // namespace cairn
