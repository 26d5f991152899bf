// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/outcomeform.h"

#include "api/values/address.h"
#include "api/values/location.h"
#include "app/settings.h"
#include "app/strings.h"
#include "app/views/parts.h"
#include "app/views/pathfield.h"

#include <QComboBox>
#include <QLabel>

#include <algorithm>
#include <array>

namespace cairn::app {
namespace {

constexpr std::array<std::optional<DType>, 4> precisions{std::nullopt, DType::BFloat16, DType::Float16, DType::Float32};

} // namespace

QComboBox* precisionChooser()
{
    return chooser("precision", OutcomeForm::tr("Precision of the weights"),
                   {OutcomeForm::tr("with exact weights"), OutcomeForm::tr("as bfloat16"),
                    OutcomeForm::tr("as float16"), OutcomeForm::tr("as float32")});
}

std::optional<DType> precisionIn(const QComboBox& chooser)
{
    return precisions.at(chooser.currentIndex());
}

PathField* targetField()
{
    auto* field = new PathField;
    field->setObjectName("archiveTarget");
    field->setAccessibleName(OutcomeForm::tr("Archive"));
    field->setPlaceholderText(OutcomeForm::tr("A folder, or rclone:REMOTE:PATH"));
    field->setNamesFolder();
    field->setText(Settings().archiveTarget());
    return field;
}

Result<std::string> targetIn(const PathField& field)
{
    const std::string text = field.text().trimmed().toStdString();
    if (ArchiveLocation::namesRemote(text))
        return CAIRN_TRY(ArchiveLocation::parse(text)).text();
    if (!text.starts_with('/') && !text.starts_with("~/") && !isRemote(text))
        return fail(ErrorKind::Usage, {},
                    "Say where the archive is: the full path of a folder, or rclone:REMOTE:PATH.");
    return field.path().native();
}

void rememberTarget(const PathField& field)
{
    if (targetIn(field))
        Settings().setArchiveTarget(field.text().trimmed());
}

OutcomeForm::OutcomeForm(Way way, QWidget* parent)
    : QWidget(parent)
    , m_way(chooser("outcome", tr("What becomes of the rest"), {tr("removed"), tr("shrunk"), tr("archived")}))
    , m_precision(precisionChooser())
    , m_target(targetField())
    , m_gap(new QWidget)
{
    QHBoxLayout* row = rowOf({plainLabel("strong", tr("What no rule keeps is")), m_way, m_precision});
    row->addWidget(m_target, 1);
    row->addWidget(m_gap, 1);
    row->setContentsMargins({});
    setLayout(row);
    m_way->setCurrentIndex(int(way));
    showFields();

    connect(m_way, &QComboBox::currentIndexChanged, this, &OutcomeForm::showFields);
    for (const QComboBox* box : {m_way, m_precision})
        connect(box, &QComboBox::currentIndexChanged, this, &OutcomeForm::changed);
    connect(m_target, &QLineEdit::textChanged, this, &OutcomeForm::typed);
}

OutcomeForm::Way OutcomeForm::way() const
{
    return Way(m_way->currentIndex());
}

void OutcomeForm::showFields()
{
    m_precision->setVisible(way() == Way::Shrink);
    m_target->setVisible(way() == Way::Archive);
    m_gap->setVisible(way() != Way::Archive);
}

Result<RetentionRules> OutcomeForm::appliedTo(RetentionRules rules) const
{
    rules.shrinks = way() == Way::Shrink;
    rules.dtype = rules.shrinks ? precisionIn(*m_precision) : std::nullopt;
    rules.archiveTo = way() == Way::Archive ? CAIRN_TRY(targetIn(*m_target)) : std::string();
    return rules;
}

void OutcomeForm::setRules(const RetentionRules& rules)
{
    const QSignalBlocker quiet(this);
    const Way otherwise = rules.archiveTo.empty() ? Way::Remove : Way::Archive;
    m_way->setCurrentIndex(int(rules.shrinks ? Way::Shrink : otherwise));
    m_precision->setCurrentIndex(int(std::ranges::find(precisions, rules.dtype) - precisions.begin())
                                 % int(precisions.size()));
    if (!rules.archiveTo.empty())
        m_target->setPath(rules.archiveTo);
}

void OutcomeForm::remember() const
{
    if (way() == Way::Archive)
        rememberTarget(*m_target);
}

} // namespace cairn::app
