// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/inference/vocabulary.h"

#include "base/text.h"
#include "formats/roles.h"

namespace cairn {

Label labelOf(std::string_view word)
{
    if (isOneOf(word, {"step",       "steps",   "globalstep", "gs",     "iter",     "iters",     "iteration",
                       "iterations", "it",      "itr",        "update", "updates",  "ba",        "epoch",
                       "ep",         "episode", "episodes",   "round",  "timestep", "timesteps", "kimg"}))
        return Label::Counting;
    if (isOneOf(word, {"checkpoint", "ckpt", "chkpt", "chkpnt", "ckp", "snapshot"}))
        return Label::Checkpoint;
    if (isOneOf(word, {"batch", "samples", "tokens", "frames", "examples"}))
        return Label::Progress;
    if (isOneOf(word,
                {"rank", "shard", "part", "of", "tp", "pp", "mp", "dp", "gpu", "node", "process", "proc", "worker"}))
        return Label::Rank;
    const bool namesExperiment =
        isOneOf(word, {"seed", "fold", "cv", "run", "trial", "exp", "experiment", "version", "v", "split", "member",
                       "ensemble", "config", "variant", "id", "idx", "avg", "consolidated"});
    const bool namesSubject = isOneOf(word, {"class", "cls", "layer", "block", "head", "client", "user", "subject",
                                             "speaker", "task", "expert", "cluster", "level", "stage", "site"});
    const bool namesSetting =
        isOneOf(word, {"dim",    "size",  "width", "depth", "hidden", "patch", "res",   "bs",    "lr",
                       "wd",     "alpha", "beta",  "gamma", "lambda", "temp",  "scale", "ratio", "sparsity",
                       "pruned", "bit",   "bits",  "shot",  "q",      "x",     "k",     "r"});
    return namesExperiment || namesSubject || namesSetting ? Label::Variant : Label::None;
}

Terms termsOf(std::string_view name)
{
    Terms terms;
    std::string word;
    for (std::size_t at = 0; at < name.size();) {
        const bool isWord = isLetter(name[at]);
        const std::size_t start = at;
        while (at < name.size() && (isWord ? isLetter(name[at]) : isDigit(name[at])))
            ++at;
        const std::string_view part = name.substr(start, at - start);
        if (part.empty())
            ++at;
        else if (isWord)
            terms.insert(word = lowered(part));
        else
            terms.insert(word + std::string(part));
    }
    return terms;
}

bool areVariants(const Terms& one, const Terms& other)
{
    std::vector<std::string> terms;
    std::ranges::set_symmetric_difference(one, other, std::back_inserter(terms));
    return std::ranges::any_of(terms, [&](const std::string& term) {
        const std::string word = term.substr(0, term.find_first_of("0123456789"));
        const bool isInBoth = one.contains(word) && other.contains(word);
        return word != term && isInBoth && labelOf(word) == Label::Variant;
    });
}

bool namesPartOfASave(std::string_view word)
{
    return isOneOf(word, {"g",          "d",       "do",        "netg",          "netd",   "gen",
                          "generator",  "disc",    "dis",       "discriminator", "actor",  "critic",
                          "policy",     "value",   "target",    "encoder",       "enc",    "decoder",
                          "dec",        "teacher", "student",   "ema",           "optim",  "optimizer",
                          "optimizers", "opt",     "scheduler", "state",         "states", "training",
                          "trainer",    "rank"});
}

int precedenceOf(std::string_view name)
{
    const bool serves = hasWord(name, {"d", "do", "netd", "disc", "dis", "discriminator", "critic", "value", "target",
                                       "teacher", "ema", "optim", "optimizer", "opt", "state", "states", "hf", "onnx"});
    const bool leads = hasWord(name, {"g", "netg", "gen", "generator", "actor", "policy", "model", "network"});
    return (serves ? 2 : 0) + (leads ? 0 : 1);
}

bool namesStateOrMarker(std::string_view name)
{
    const bool namesBuffer = hasWord(name, {"buffer", "vecnormalize", "normalizer"});
    const bool namesState = hasWord(name, {"state", "states", "solverstate", "rng", "scheduler", "scaler", "sampler",
                                           "dataloader", "criterion", "trainer", "meta", "metadata", "index"});
    const bool namesMarker = hasWord(name, {"done", "complete", "completed", "finished", "success", "commit", "ready"});
    return namesBuffer || namesMarker || namesUnfinished(name) || (namesState && !hasWord(name, {"hidden"}));
}

bool namesUnfinished(std::string_view name)
{
    return hasWord(name, {"unfinished", "incomplete", "inprogress"});
}

bool namesData(std::string_view name)
{
    return hasWord(name, {"data",        "dataset", "chunk",   "embedding",   "embeddings",  "emb",
                          "features",    "feats",   "latents", "preds",       "predictions", "logits",
                          "activations", "sample",  "cache",   "buffer",      "labels",      "images",
                          "outputs",     "results", "grads",   "vecnormalize"});
}

bool namesScores(std::string_view name)
{
    return hasWord(name, {"metrics", "scores", "results", "eval", "losses", "stats", "history"});
}

bool insistsOnModel(std::string_view name)
{
    const bool isFolder = extensionOf(name).empty();
    std::vector<std::string> words = wordsOf(stemOf(name));
    std::erase_if(words, [](const std::string& word) {
        return labelOf(word) != Label::None && labelOf(word) != Label::Checkpoint;
    });
    return (isFolder || hasCheckpointExtension(name)) && !words.empty()
           && isOneOf(words.back(), {"model", "net", "network", "weights", "params", "checkpoint", "ckpt", "snapshot"});
}

bool isDocumentExtension(std::string_view extension)
{
    return isOneOf(extension, {"png", "jpg", "jpeg", "gif",   "svg", "pdf", "html", "wav", "flac", "mp3",
                               "mp4", "csv", "tsv",  "jsonl", "txt", "log", "out",  "md",  "py",   "bak"});
}

bool isForeignModelExtension(std::string_view extension)
{
    return isOneOf(extension, {"caffemodel", "t7", "ubj", "cbm", "nemo", "pt2", "eqx", "flax"});
}

} // namespace cairn
