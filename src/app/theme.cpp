// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/theme.h"

#include <QApplication>
#include <QFile>
#include <QFontDatabase>
#include <QPainter>
#include <QStyle>
#include <QSvgRenderer>
#include <QWidget>

#include <array>

namespace cairn::app::theme {
namespace {

constexpr QColor faint(0xa9, 0xb1, 0xbb);
constexpr QColor outline(0xc9, 0xcf, 0xd7);

QByteArray resource(const QString& name)
{
    QFile file(":/" + name);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

QPixmap render(const QString& name, const QColor& ink, int size)
{
    QPixmap pixmap(size, size);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    QSvgRenderer(resource("icons/" + name + ".svg").replace("currentColor", ink.name().toLatin1())).render(&painter);
    return pixmap;
}

QString styleSheet()
{
    // A name that begins with another comes before it.
    const std::initializer_list<std::pair<const char*, QColor>> colors{{"@window", window},
                                                                       {"@sidebar", sidebar},
                                                                       {"@surface", surface},
                                                                       {"@border", border},
                                                                       {"@outline", outline},
                                                                       {"@text", text},
                                                                       {"@muted", muted},
                                                                       {"@faint", faint},
                                                                       {"@accent", color(Tone::Accent)},
                                                                       {"@selection", tint(Tone::Accent)},
                                                                       {"@goodTint", tint(Tone::Good)},
                                                                       {"@warningTint", tint(Tone::Warning)},
                                                                       {"@badTint", tint(Tone::Bad)},
                                                                       {"@good", color(Tone::Good)},
                                                                       {"@warning", color(Tone::Warning)},
                                                                       {"@bad", color(Tone::Bad)}};
    QString sheet = QString::fromUtf8(resource("style.qss"));
    for (const auto& [name, value] : colors)
        sheet.replace(name, value.name());
    return sheet;
}

} // namespace

QColor color(Tone tone)
{
    // In the order of the enumeration, here and below.
    constexpr std::array colors{text,
                                muted,
                                QColor(0x1f, 0x63, 0xc6),
                                QColor(0x8a, 0x5a, 0x00),
                                QColor(0x18, 0x79, 0x4e),
                                QColor(0xa8, 0x50, 0x00),
                                QColor(0xc0, 0x2b, 0x2b)};
    return colors.at(std::size_t(tone));
}

QColor tint(Tone tone)
{
    constexpr std::array tints{sidebar,
                               sidebar,
                               QColor(0xdd, 0xe9, 0xfb),
                               QColor(0xfd, 0xec, 0xbe),
                               QColor(0xde, 0xf3, 0xe7),
                               QColor(0xff, 0xee, 0xd9),
                               QColor(0xfd, 0xe4, 0xe2)};
    return tints.at(std::size_t(tone));
}

QColor curveColor(std::size_t index)
{
    constexpr std::array colors{QColor(0x1f, 0x63, 0xc6), QColor(0x9a, 0xa4, 0xb0), QColor(0x00, 0x9e, 0x73),
                                QColor(0xd5, 0x5e, 0x00), QColor(0xcc, 0x79, 0xa7), QColor(0x56, 0xb4, 0xe9)};
    return colors[index % colors.size()];
}

QIcon icon(const QString& name, Tone tone)
{
    QIcon result;
    for (const int size : {16, 18, 32, 36}) {
        result.addPixmap(render(name, color(tone), size));
        result.addPixmap(render(name, color(tone), size), QIcon::Selected);
        result.addPixmap(render(name, faint, size), QIcon::Disabled);
    }
    return result;
}

QIcon logo()
{
    return render("cairn", text, 256);
}

void setTone(QWidget* widget, Tone tone)
{
    constexpr std::array names{"plain", "muted", "accent", "gold", "good", "warning", "bad"};
    widget->setProperty("tone", names.at(std::size_t(tone)));
    widget->style()->unpolish(widget);
    widget->style()->polish(widget);
}

void apply()
{
    QApplication::setStyle("Fusion");
    if (QFontDatabase::hasFamily("Inter")) {
        QFont font("Inter");
        font.setPointSizeF(9.5);
        QApplication::setFont(font);
    }
    QPalette palette(text, surface, surface, outline, border, text, surface, surface, window);
    palette.setColor(QPalette::Highlight, tint(Tone::Accent));
    palette.setColor(QPalette::HighlightedText, text);
    for (const auto role : {QPalette::Text, QPalette::WindowText, QPalette::ButtonText})
        palette.setColor(QPalette::Disabled, role, faint);
    QApplication::setPalette(palette);
    qApp->setStyleSheet(styleSheet());
    QApplication::setWindowIcon(logo());
}

} // namespace cairn::app::theme
