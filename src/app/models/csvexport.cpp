// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/csvexport.h"

#include <QLocale>
#include <QRegularExpression>

namespace cairn::app {
namespace {

QString quoted(QString text)
{
    return '"' + text.replace('"', "\"\"") + '"';
}

QString textField(const QString& text)
{
    static const QRegularExpression isTakenForMore(
        R"(^\s*([=+\-@.\d]|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ \-/]?\d))",
        QRegularExpression::CaseInsensitiveOption);
    if (isTakenForMore.match(text).hasMatch())
        return quoted('=' + quoted(text));
    return text.contains(',') || text.contains('"') || text.contains(';') ? quoted(text) : text;
}

QString field(const Cell& cell, const Column& column)
{
    if (column.isNumeric && !column.exportsText)
        return cell.number ? QString::number(*cell.number, 'g', QLocale::FloatingPointShortest) : QString();
    return textField(cell.text.isEmpty() && !cell.badges.isEmpty() ? cell.badges[0].text : cell.text);
}

} // namespace

QByteArray csvOf(const RowsModel& model)
{
    const Rows& rows = model.rows();
    QString text(QChar::ByteOrderMark); // or Excel reads it in a legacy encoding
    for (int row = -1; row < model.rowCount(); ++row) {
        QStringList fields;
        for (int column = 0; column < rows.columns.size(); ++column)
            fields << (row < 0 ? textField(rows.columns[column].title)
                               : field(rows.cell(model.sourceRow(row), column), rows.columns[column]));
        text += fields.join(',') + "\r\n";
    }
    return text.toUtf8();
}

} // namespace cairn::app
