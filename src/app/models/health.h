// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/validation.h"
#include "app/theme.h"

namespace cairn::app {

/// What is known of a checkpoint's soundness, in words. Unknown never looks like sound.
struct Health {
    QString label;
    Tone tone = Tone::Muted;
    QStringList details;
    QStringList advice; ///< one for each kind of finding

    bool isTroubled() const { return tone == Tone::Warning || tone == Tone::Bad; }
};

/// From its validation if there is one, and otherwise from what the scan saw.
Health healthOf(const Checkpoint& checkpoint, const Validation* validation);

} // namespace cairn::app
