// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/folderclock.h"

#include <atomic>

namespace cairn::app {
namespace {

std::atomic<Timestamp> folderClockLead = 0;

} // namespace

Timestamp folderTime()
{
    return now() + folderClockLead;
}

void setFolderClock(Timestamp lead)
{
    folderClockLead = lead;
}

} // namespace cairn::app
