// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/tensorpanel.h"

#include "app/session.h"
#include "app/strings.h"
#include "app/views/cells.h"
#include "ui_tensorpanel.h"

#include <deque>

namespace cairn::app {
namespace {

constexpr int margin = 4;

} // namespace

TensorPanel::TensorPanel(QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::TensorPanel>())
{
    m_ui->setupUi(this);
    QTreeView* tree = m_ui->tensorTree;
    tree->setHeader(new CellHeader(tree, margin));
    tree->setItemDelegate(new CellDelegate(tree, margin));
    tree->setModel(&m_model);
    tree->header()->setStretchLastSection(false);
    tree->header()->setMinimumSectionSize(20);
    tree->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    for (int column = 0; const char* widest : {"4096×4096", "Dtype", "Params", "88.8 MB"})
        tree->header()->resizeSection(++column, fontMetrics().horizontalAdvance(widest) + 2 * margin + 2);
    m_ui->tensorDetails->hide();
    connect(tree->selectionModel(), &QItemSelectionModel::currentRowChanged, this, &TensorPanel::showTensor);
}

TensorPanel::~TensorPanel() = default;

void TensorPanel::attach(Session& session)
{
    m_session = &session;
    m_building.emplace(session.jobs());
    m_counting.emplace(session.jobs());
}

/// The names get the room first. What is hidden is still told of the selected tensor.
void TensorPanel::resizeEvent(QResizeEvent*)
{
    m_ui->tensorTree->setColumnHidden(3, width() < 400);
    m_ui->tensorTree->setColumnHidden(2, width() < 330);
}

void TensorPanel::present(const std::shared_ptr<const Inspection>& inspection, const std::string& filter)
{
    m_building->start(
        JobKind::Background,
        [inspection, filter](Job&) { return std::make_shared<const TensorTree>(makeTensorTree(inspection, filter)); },
        [this, isFiltered = !filter.empty()](std::shared_ptr<const TensorTree> tree) {
            adopt(std::move(tree), isFiltered);
        });
}

void TensorPanel::adopt(std::shared_ptr<const TensorTree> tree, bool isFiltered)
{
    m_checkpoint = tree->inspection->path;
    m_session->jobs().discard(m_model.setTree(std::move(tree)));
    m_ui->noTensors->setText(isFiltered ? tr("No tensor matches.") : tr("It has no tensors."));
    m_ui->noTensors->setVisible(m_model.tensorCount() == 0 && !m_checkpoint.empty());

    // Level by level, for as long as it fits on about one screen.
    int room = isFiltered ? 200 : 24;
    for (std::deque<QModelIndex> open{{}}; !open.empty(); open.pop_front()) {
        const int rows = m_model.rowCount(open.front());
        if (open.front().isValid() && rows > room)
            continue;
        room -= rows;
        m_ui->tensorTree->expand(open.front());
        for (int row = 0; row < rows; ++row) {
            if (const QModelIndex child = m_model.index(row, 0, open.front()); m_model.hasChildren(child))
                open.push_back(child);
        }
    }
    if (const QModelIndex followed = m_followed ? m_model.indexOf(*m_followed) : QModelIndex(); followed.isValid())
        m_ui->tensorTree->setCurrentIndex(followed);
    else
        showTensor();
}

void TensorPanel::showTensor()
{
    m_counting->abandon();
    const TensorSummary* tensor = m_model.tensorAt(m_ui->tensorTree->currentIndex());
    m_ui->tensorDetails->setVisible(tensor != nullptr);
    if (!tensor)
        return;
    m_followed = tensor->name;
    m_ui->tensorName->setText(shown(tensor->name));
    const QString facts =
        QStringList{shapeText(tensor->shape), shown(tensor->dtype), shown(countOf(tensor->elements, "value"))}.join(
            " · ");
    m_ui->tensorFacts->setText(facts + '\n');
    m_ui->histogram->setMessage(tr("Counting…"));
    m_counting->start(
        JobKind::Background,
        [&client = m_session->client(), which = TensorAddress{m_checkpoint, tensor->name},
         compute = m_session->compute()](Job& job) {
            return client.ask(computedOn(compute, DistributionRequest{{which}}), job.task);
        },
        [this, facts](Result<Distribution> distribution) {
            if (!distribution)
                return m_ui->histogram->setMessage(shown(distribution.error().cause));
            m_ui->tensorFacts->setText(facts + '\n' + describe(distribution->statistics[0]));
            m_ui->histogram->setDistribution(std::move(*distribution));
        });
}

} // namespace cairn::app
