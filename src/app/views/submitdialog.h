// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/session.h"

#include <QDialog>

#include <map>
#include <optional>
#include <set>
#include <vector>

class QLabel;
class QLineEdit;
class QPlainTextEdit;
class QPushButton;
class QSpinBox;

namespace cairn::app {

/// Shows the script of a job with the user's options for Slurm, and submits it. It stays open if Slurm refuses.
class SubmitDialog : public QDialog {
    Q_OBJECT

public:
    SubmitDialog(Session& session, QWidget* parent);

    // Either of these opens it.
    /// A change may take no item that is not among `agreed`.
    void draft(JobWork work, const std::vector<PlanItem>& agreed);
    void retry(const BatchJob& job);

Q_SIGNALS:
    void submitted(const cairn::BatchJob& job);

private:
    QLayout* makeFields();
    Result<SbatchOptions> options() const;
    void startDrafting();
    void showDraft(Result<JobDraft> made);
    void showScript();
    void say(const QString& problem);
    void submit();

    Session& m_session;
    const std::string m_origin;
    LatestJob m_job;
    QTimer m_pause;
    JobWork m_work;
    std::set<Path> m_agreed;
    std::optional<JobDraft> m_draft;
    Path m_retried;

    std::map<std::string, QLineEdit*> m_fields; ///< by their options
    QLineEdit* m_more;
    QSpinBox* m_tasks;
    QLabel* m_summary;
    QPlainTextEdit* m_script;
    QLabel* m_problem;
    QPushButton* m_submit;
};

} // namespace cairn::app
