// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/changes.h"

namespace cairn::app {

class WeightsForm;

/// The actions that make new checkpoints from the selected ones. Each returns at once, and shows its plan.
class Derivations : public QObject {
    Q_OBJECT

public:
    Derivations(Session& session, Changes& changes);

    // These take one selected checkpoint.
    void exportWeights();
    void registerFile();
    void publish();

    /// The selection, or the best or last of the run.
    void average();

    // These take the selection, or the whole run.
    void makeIncremental();
    void makeStandAlone();

private:
    void offerModels(WeightsForm& form, const Path& checkpoint);

    Session& m_session;

    Changes& m_changes;
};

} // namespace cairn::app
