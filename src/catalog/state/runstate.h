// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

#include <nlohmann/json_fwd.hpp>

#include <set>

namespace cairn {

// What Cairn keeps about a run in its `.cairn/` folder. docs/state.md describes the files.

inline constexpr int stateVersion = 1;

Path stateFolder(const Path& run);
Path pinsFile(const Path& run);
Path notesFile(const Path& run);
Path rankingFile(const Path& run);
Path seriesFile(const Path& run);
Path promotionFile(const Path& run);
Path publicationsFile(const Path& run);
Path trashFolder(const Path& run);
Path journalFolder(const Path& run);

/// How the state names a series: by the name of any member, with `*` for its numbers.
Path seriesKey(const Path& checkpoint);

struct Note {
    std::string text;
    std::string time;
    std::string user;
};

/// By state key.
struct RunState {
    std::set<Path> pins;
    std::map<Path, Note> notes;
    std::vector<Promotion> promotions; ///< oldest first
    std::optional<RankingMetric> ranking;
    std::map<Path, Publication> publications;
    std::map<Path, bool> series; ///< by seriesKey(): whether the user calls them saves, or says never to prune them
};

/// Missing files mean an empty state. Damaged ones, and those of a later version, are errors.
Result<RunState> readRunState(FileSystem& fs, const Path& run);
/// The same with what the run's annexes say of its checkpoints.
Result<RunState> readRunState(FileSystem& fs, const Run& run);
/// Gives each path in `state` the key that `rekey` returns, and drops it if that is empty.
RunState rekeyed(const RunState& state, const std::function<Path(const Path&)>& rekey);
/// Where both speak of the same thing, `state` stays as it is.
void merge(RunState& state, RunState other);
/// The promotions in the text of their file.
Result<std::vector<Promotion>> parsePromotions(std::string_view text, const Path& file);

std::string pinsText(const std::set<Path>& pins);
std::string notesText(const std::map<Path, Note>& notes);
std::string publicationsText(const std::map<Path, Publication>& publications);
std::string seriesText(const std::map<Path, bool>& series);
std::string rankingText(const std::optional<RankingMetric>& ranking);
std::string promotionsText(const std::vector<Promotion>& promotions);

/// A state file, checked to be of a version that this Cairn knows. Null if it does not exist.
Result<nlohmann::json> readVersionedFile(FileSystem& fs, const Path& file, int newestVersion = stateVersion);

} // namespace cairn
