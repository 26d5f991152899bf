// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/evaluate/attempt.h"

#include "base/process.h"
#include "base/text.h"
#include "journal/staging.h"
#include "operations/copying.h"

#include <sys/wait.h>

namespace cairn {
namespace {

/// Writes what a program prints to a file. Past a limit it keeps only the end, which is where a failure shows.
class EvaluationLog {
public:
    explicit EvaluationLog(std::unique_ptr<WritableFile> file)
        : m_file(std::move(file))
    {
    }

    void add(Stream stream, std::string_view text)
    {
        constexpr std::uint64_t longestStart = 8 * MiB;
        if (m_written < longestStart) {
            std::ignore = m_file->write(text); // a full disk must not cost the scores
            m_written += text.size();
        } else {
            keepEnd(m_end, text);
        }
        if (stream == Stream::Errors)
            keepEnd(m_errors, text);
    }

    void finish()
    {
        if (!m_end.empty())
            std::ignore = m_file->write("\n[…]\n" + m_end);
        std::ignore = m_file->finish();
    }

    std::string lastComplaint() const
    {
        constexpr std::size_t longest = 300;
        const std::string_view text = trimmed(m_errors);
        return printable(text.substr(text.find_last_of("\r\n") + 1, longest));
    }

private:
    static void keepEnd(std::string& kept, std::string_view text)
    {
        kept += text;
        kept.erase(0, kept.size() - std::min<std::size_t>(kept.size(), 64 * KiB));
    }

    std::unique_ptr<WritableFile> m_file;
    std::uint64_t m_written = 0;
    std::string m_end;
    std::string m_errors;
};

/// The checkpoint itself if its trainer can load it as it is, or else a plain and whole copy in `folder`.
Result<Path> loadableForm(FileSystem& fs, const Checkpoint& checkpoint, const Path& folder, Task& task)
{
    if (!checkpoint.compressed && checkpoint.bases.empty())
        return checkpoint.path;
    const Path copy = checkpoint.isFolder ? folder / nameOf(checkpoint.path) : folder;
    const Step install = CAIRN_TRY(installStep(fs, copy, checkpoint.path, copiesOfFiles(fs, checkpoint)));
    CAIRN_TRY(requireRoom(fs, folder.parent_path(), {install}));
    CAIRN_TRY(stageCopy(fs, install, copy, task));
    return absolutePath(copy / withoutWrapperSuffix(checkpoint.nameWithin(checkpoint.path).native()));
}

std::string describeEnd(const ProgramEnd& end, const EvaluationBatch& batch)
{
    if (end.timedOut)
        return fmt::format("timed out after {}",
                           formatDuration(batch.timeout.value_or(std::chrono::seconds()).count()));
    if (WIFSIGNALED(end.status))
        return fmt::format("was killed by signal {}", WTERMSIG(end.status));
    return fmt::format("exited with status {}", WEXITSTATUS(end.status));
}

} // namespace

Result<Metrics> attemptEvaluation(FileSystem& fs, const EvaluationBatch& batch, const Checkpoint& checkpoint,
                                  const Path& scratch, const Path& log, Task& task)
{
    const Path out = scratch / "out";
    CAIRN_TRY(makeFolders(fs, out));
    CAIRN_TRY(removeTree(fs, log));
    EvaluationLog logger(CAIRN_TRY(fs.create(log)));
    const Path loadable = CAIRN_TRY(loadableForm(fs, checkpoint, scratch / "whole", task));
    const std::vector<std::string> words = CAIRN_TRY(batch.command.filledIn(loadable, checkpoint.step, out));

    ScoreCatcher catcher;
    const auto listen = [&](Stream stream, std::string_view text) {
        logger.add(stream, text);
        if (stream == Stream::Output)
            catcher.add(text);
    };
    const Result<ProgramEnd> ended = superviseProgram(words, listen, batch.timeout, task);
    logger.finish();
    if (const ProgramEnd end = CAIRN_TRY(ended); !end.succeeded()) {
        const std::string complaint = end.timedOut ? "" : logger.lastComplaint();
        return fail(ErrorKind::Refused, checkpoint.path, "the command {}{}", describeEnd(end, batch),
                    complaint.empty() ? "" : ": " + complaint);
    }
    const std::optional<Metrics> metrics = catcher.finish();
    const bool madeSamples = !fs.list(out).value_or(std::vector<DirEntry>()).empty();
    if (!metrics && !madeSamples)
        return fail(ErrorKind::Refused, checkpoint.path,
                    "the command printed no line that is a JSON object, such as {{\"accuracy\": 0.9}}");
    if (metrics && metrics->empty() && !madeSamples)
        return fail(ErrorKind::Refused, checkpoint.path,
                    "the last line of JSON that the command printed has no numbers");
    return metrics.value_or(Metrics());
}

} // namespace cairn
