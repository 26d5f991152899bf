// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/client.h"
#include "service/workspace.h"

namespace cairn {

// One answer() for each request, under the name of the file that has it.

template <typename Part>
using Receiver = std::function<Result<>(Part)>;

// browsing.cpp
Result<Location> answer(Workspace& workspace, const LocateRequest& request, Task& task);
Result<ScanEnd> answer(Workspace& workspace, const ScanRequest& request, Task& task,
                       const Receiver<FoundRun>& receiver);
Result<LoadedRun> answer(Workspace& workspace, const RunRequest& request, Task& task);
Result<SampleList> answer(Workspace& workspace, const SamplesRequest& request, Task& task);
Result<Checkpoint> answer(Workspace& workspace, const CheckpointRequest& request, Task& task);
Result<ChangedFolders> answer(Workspace& workspace, const ChangedRequest& request, Task& task);
Result<StatisticsRequest::Reply> answer(Workspace& workspace, const StatisticsRequest& request, Task& task);

// measuring.cpp
Result<Savings> answer(Workspace& workspace, const SavingsRequest& request, Task& task);
Result<std::uint64_t> answer(Workspace& workspace, const FreeSpaceRequest& request, Task& task);
Result<DiskUsage> answer(Workspace& workspace, const UsageRequest& request, Task& task);
Result<Duplicates> answer(Workspace& workspace, const DuplicatesRequest& request, Task& task);

// picking.cpp
Result<Pick> answer(Workspace& workspace, const BestRequest& request, Task& task);
Result<Ranking> answer(Workspace& workspace, const LeaderboardRequest& request, Task& task);
Result<Pick> answer(Workspace& workspace, const LatestRequest& request, Task& task);
Result<Pick> answer(Workspace& workspace, const FindRequest& request, Task& task);

// analysing.cpp
/// The checkpoints that it would read. Nothing if it would also read an archive.
Result<std::optional<std::vector<Checkpoint>>> checkpointsToValidate(Workspace& workspace,
                                                                     const ValidateRequest& request, Task& task);
Result<Inspection> answer(Workspace& workspace, const InspectRequest& request, Task& task);
Result<std::vector<std::string>> answer(Workspace& workspace, const ModelsRequest& request, Task& task);
Result<std::vector<Validation>> answer(Workspace& workspace, const ValidateRequest& request, Task& task,
                                       const Receiver<Validation>& receiver);
Result<Comparison> answer(Workspace& workspace, const CompareRequest& request, Task& task);
Result<Distribution> answer(Workspace& workspace, const DistributionRequest& request, Task& task);
Result<Drift> answer(Workspace& workspace, const DriftRequest& request, Task& task);
Result<std::uint64_t> answer(Workspace& workspace, const ContentsRequest& request, Task& task,
                             const Receiver<Block>& receiver);
Result<EngineInfo> answer(Workspace& workspace, const DevicesRequest& request, Task& task);

// service.cpp
Result<Preview> answer(Workspace& workspace, const PlanRequest& request, Task& task);
Result<Outcome> answer(Workspace& workspace, const ApplyRequest& request, Task& task);
Result<Outcome> answer(Workspace& workspace, const AftermathRequest& request, Task& task);

// fetching.cpp
Result<Listing> answer(Workspace& workspace, const ListRequest& request, Task& task);
Result<std::vector<FileDigest>> answer(Workspace& workspace, const DigestsRequest& request, Task& task);
Result<Path> answer(Workspace& workspace, const StagingRequest& request, Task& task);

// jobs/drafting.cpp
Result<JobDraft> answer(Workspace& workspace, const DraftRequest& request, Task& task);

// jobs/following.cpp
Result<BatchJob> answer(Workspace& workspace, const SubmitRequest& request, Task& task);
Result<std::vector<BatchJob>> answer(Workspace& workspace, const JobsRequest& request, Task& task);
Result<JobReport> answer(Workspace& workspace, const JobRequest& request, Task& task);
Result<BatchJob> answer(Workspace& workspace, const CancelJobRequest& request, Task& task);
Result<BatchJob> answer(Workspace& workspace, const RetryJobRequest& request, Task& task);

// jobs/working.cpp
Result<std::vector<Error>> answer(Workspace& workspace, const TaskRequest& request, Task& task);

// watch.cpp
Result<WatchRound> answer(Workspace& workspace, const WatchRequest& request, Task& task);

/// Also marks in the run what earlier validations found, and enters it in the roster.
Assessment assessRun(Workspace& workspace, Run& run);

/// Gives each request to its answer().
std::unique_ptr<Client> makeService(std::shared_ptr<Workspace> workspace);

} // namespace cairn
