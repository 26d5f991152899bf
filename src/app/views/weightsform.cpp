// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/weightsform.h"

#include "app/strings.h"
#include "app/views/plandialog.h"
#include "app/views/remotebrowser.h"
#include "ui_weightsform.h"

#include <QFileDialog>

namespace cairn::app {
namespace {

/// In the order of the form's list.
enum class Pick { Best, Last, Selection };

} // namespace

WeightsForm::WeightsForm(Use use, const Path& destination, QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::WeightsForm>())
{
    m_ui->setupUi(this);
    m_ui->destination->setPath(destination);
    m_ui->exportRow->setVisible(use == Use::Export);
    m_ui->averageRow->setVisible(use != Use::Export);
    m_ui->rowLabel->setText(use == Use::Export ? tr("Format") : tr("Of"));
    setExtras({});
    connect(m_ui->pick, &QComboBox::currentIndexChanged, this,
            [this](int pick) { m_ui->count->setVisible(Pick(pick) != Pick::Selection); });
    if (use == Use::AverageSelection)
        m_ui->pick->setCurrentIndex(int(Pick::Selection));
    else
        m_ui->pick->removeItem(int(Pick::Selection));

    for (const QComboBox* box : {m_ui->format, m_ui->dtype, m_ui->model, m_ui->pick})
        connect(box, &QComboBox::currentIndexChanged, this, &WeightsForm::changed);
    connect(m_ui->destination, &QLineEdit::textChanged, this, &WeightsForm::changed);
    connect(m_ui->count, &QSpinBox::valueChanged, this, &WeightsForm::changed);
    connect(m_ui->stripPrefixes, &QCheckBox::toggled, this, &WeightsForm::changed);
    connect(m_ui->addExtras, &QPushButton::clicked, this, &WeightsForm::chooseExtras);
    connect(m_ui->clearExtras, &QPushButton::clicked, this, [this] { setExtras({}); });
}

WeightsForm::~WeightsForm() = default;

void WeightsForm::setModels(const std::vector<std::string>& models)
{
    m_models = models;
    m_models.resize(std::min<std::size_t>(models.size(), 50));
    for (const std::string& name : m_models)
        m_ui->model->addItem(name == "." ? tr("at the top") : shown(name));
    m_ui->model->setEnabled(models.size() > 1);
}

void WeightsForm::chooseExtras()
{
    if (Session* session = remoteSessionOf(this)) {
        auto* browser = new RemoteBrowser(*session, RemoteBrowser::Use::ChooseFile, this);
        connect(browser, &RemoteBrowser::chosen, this,
                [this](const Path& file) { setExtras({QFile::decodeName(file.c_str())}); });
        browser->open();
        return browser->go(session->currentRunPath());
    }
    auto* dialog = new QFileDialog(this, tr("Add Files to the Export"));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(QFileDialog::ExistingFiles);
    connect(dialog, &QFileDialog::filesSelected, this, &WeightsForm::setExtras);
    dialog->open();
}

/// They add to those that are there. None clears them.
void WeightsForm::setExtras(const QStringList& files)
{
    if (files.isEmpty())
        m_extras.clear();
    for (const QString& file : files)
        m_extras.push_back(toPath(file));
    m_ui->clearExtras->setVisible(!m_extras.empty());
    Q_EMIT changed();
}

ModelChoice WeightsForm::model() const
{
    const int index = m_ui->model->currentIndex();
    return {index > 0 ? m_models.at(index - 1) : "", false, m_ui->stripPrefixes->isChecked()};
}

std::optional<DType> WeightsForm::dtype() const
{
    return dtypeNamed(m_ui->dtype->currentText().toStdString());
}

ExportRequest WeightsForm::exportOptions() const
{
    const int format = m_ui->format->currentIndex();
    return {.folder = m_ui->destination->path(),
            .format = format > 0 ? std::optional(TensorFormat(format - 1)) : std::nullopt,
            .dtype = dtype(),
            .model = model(),
            .extras = m_extras};
}

AverageRequest WeightsForm::averageOptions() const
{
    AverageRequest options{.file = m_ui->destination->path(), .dtype = dtype(), .model = model()};
    if (const auto pick = Pick(m_ui->pick->currentIndex()); pick != Pick::Selection)
        (pick == Pick::Best ? options.best : options.last) = m_ui->count->value();
    return options;
}

} // namespace cairn::app
