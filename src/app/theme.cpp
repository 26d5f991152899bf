// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/theme.h"

#include <QApplication>
#include <QFile>
#include <QFontDatabase>
#include <QIconEngine>
#include <QPainter>
#include <QPixmapCache>
#include <QStyle>
#include <QSvgRenderer>
#include <QWidget>

#include <array>
#include <cmath>

namespace cairn::app::theme {
namespace {

bool dark = false;

using Swatches = std::array<QRgb, 7>;

QColor pick(std::size_t index, const Swatches& onLight, const Swatches& onDark)
{
    return (dark ? onDark : onLight).at(index);
}

QByteArray resource(const QString& name)
{
    QFile file(":/" + name);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

/// Draws at the very size and in the very colour that is needed, whatever the screen's density.
class InkedIcon final : public QIconEngine {
public:
    InkedIcon(QString name, std::function<QColor()> ink)
        : m_name(std::move(name))
        , m_ink(std::move(ink))
    {
    }

    QIconEngine* clone() const override { return new InkedIcon(m_name, m_ink); }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State) override
    {
        const QString ink = (mode == QIcon::Disabled ? colors().faint : m_ink()).name();
        const QString key = QString("%1%2-%3x%4").arg(m_name, ink).arg(size.width()).arg(size.height());
        QPixmap drawn;
        if (!QPixmapCache::find(key, &drawn)) {
            drawn = QPixmap(size);
            drawn.fill(Qt::transparent);
            QPainter painter(&drawn);
            QSvgRenderer(resource("icons/" + m_name + ".svg").replace("currentColor", ink.toLatin1())).render(&painter);
            painter.end();
            QPixmapCache::insert(key, drawn);
        }
        return drawn;
    }

    void paint(QPainter* painter, const QRect& area, QIcon::Mode mode, QIcon::State state) override
    {
        painter->drawPixmap(area, pixmap(area.size() * painter->device()->devicePixelRatioF(), mode, state));
    }

private:
    QString m_name;
    std::function<QColor()> m_ink;
};

QString styleSheet()
{
    const Colors& base = colors();
    // A name that begins with another comes before it.
    const std::initializer_list<std::pair<const char*, QColor>> named{
        {"@window", base.window},
        {"@sidebar", base.sidebar},
        {"@surface", base.surface},
        {"@border", base.border},
        {"@outline", base.outline},
        {"@text", base.text},
        {"@muted", base.muted},
        {"@faint", base.faint},
        {"@accent", color(Tone::Accent)},
        {"@selection", tint(Tone::Accent)},
        {"@goodTint", tint(Tone::Good)},
        {"@warningTint", tint(Tone::Warning)},
        {"@badTint", tint(Tone::Bad)},
        {"@good", color(Tone::Good)},
        {"@warning", color(Tone::Warning)},
        {"@bad", color(Tone::Bad)},
    };
    QString sheet = QString::fromUtf8(resource("style.qss"));
    for (const auto& [name, value] : named)
        sheet.replace(name, value.name());
    return sheet;
}

} // namespace

bool isDark()
{
    return dark;
}

const Colors& colors()
{
    static const Colors onLight{0xf6f7f9, 0xeef0f4, 0xffffff, 0xe0e4e9, 0xc9cfd7, 0x1f2731, 0x626c78, 0xa9b1bb};
    static const Colors onDark{0x16191e, 0x262b33, 0x1f232a, 0x31373f, 0x48505b, 0xe4e8ed, 0x9ba5b1, 0x626b77};
    return dark ? onDark : onLight;
}

QColor color(Tone tone)
{
    // In the order of the enumeration, here and below.
    return pick(std::size_t(tone), {0x1f2731, 0x626c78, 0x1f63c6, 0x8a5a00, 0x18794e, 0xa85000, 0xc02b2b},
                {0xe4e8ed, 0x9ba5b1, 0x74aefc, 0xf0c25c, 0x62d19b, 0xf5a45a, 0xff8a82});
}

QColor tint(Tone tone)
{
    return pick(std::size_t(tone), {0xeef0f4, 0xeef0f4, 0xdde9fb, 0xfdecbe, 0xdef3e7, 0xffeed9, 0xfde4e2},
                {0x30363f, 0x30363f, 0x243a5c, 0x463a18, 0x1c3b2d, 0x453019, 0x4b2526});
}

QColor curveColor(std::size_t index)
{
    constexpr std::size_t count = Swatches().size();
    if (index >= 2 * count) {
        constexpr std::size_t goldenAngle = 137;
        const int lightness = (dark ? 140 : 85) + int(index % 3) * 25;
        return QColor::fromHsl(int(index * goldenAngle % 360), 170, lightness);
    }
    if (index >= count)
        return pick(index - count, {0x7b3fc4, 0xc4183c, 0x86a800, 0x8a5a2b, 0x006d77, 0xe83ecf, 0x9aa1ab},
                    {0xa984f5, 0xff5c72, 0x9fd84a, 0xc2976a, 0x1f98a3, 0xf55ce0, 0x7f8894});
    // After the palette of Okabe and Ito.
    return pick(index, {0x1f63c6, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x39434f},
                {0x5c9df5, 0xf0802b, 0x2bc49a, 0xe08fbd, 0xf0e442, 0x9ad8f7, 0xd5dae0});
}

QColor rampColor(double share)
{
    const double place = std::clamp(share, 0.0, 1.0) * double(Swatches().size() - 1);
    const auto stop = [](double index) {
        return pick(std::size_t(index), {0x4b2a8c, 0x2f55b8, 0x1b84b8, 0x14a08a, 0x62ad3a, 0xc9a216, 0xe8701a},
                    {0x8f6cf0, 0x5c8af5, 0x3fb0e0, 0x2bc4a8, 0x86d15a, 0xe8cb3a, 0xff9440});
    };
    const QColor low = stop(std::floor(place));
    const QColor high = stop(std::ceil(place));
    const auto part = float(place - std::floor(place));
    return QColor::fromRgbF(std::lerp(low.redF(), high.redF(), part), std::lerp(low.greenF(), high.greenF(), part),
                            std::lerp(low.blueF(), high.blueF(), part));
}

QColor withAlpha(QColor color, int alpha)
{
    color.setAlpha(alpha);
    return color;
}

QFont smallFont()
{
    QFont font = QApplication::font();
    font.setPointSizeF(font.pointSizeF() - 1);
    return font;
}

QIcon icon(const QString& name, std::function<QColor()> ink)
{
    return QIcon(new InkedIcon(name, std::move(ink)));
}

QIcon icon(const QString& name, Tone tone)
{
    return icon(name, [tone] { return color(tone); });
}

QIcon logo()
{
    return icon("cairn").pixmap(256);
}

void setTone(QWidget* widget, Tone tone)
{
    constexpr std::array names{"plain", "muted", "accent", "gold", "good", "warning", "bad"};
    if (widget->property("tone") == names.at(std::size_t(tone)))
        return;
    widget->setProperty("tone", names.at(std::size_t(tone)));
    widget->style()->unpolish(widget);
    widget->style()->polish(widget);
    widget->update();
}

void apply(Mode mode)
{
    // Only before the first call does the palette tell of the desktop.
    static const bool desktopIsDark = [] {
        const bool found = QApplication::palette().window().color().lightness() < 128;
        QApplication::setStyle("Fusion");
        if (QFontDatabase::hasFamily("Inter")) {
            QFont font("Inter");
            font.setPointSizeF(9.5);
            QApplication::setFont(font);
        }
        QApplication::setWindowIcon(logo());
        return found;
    }();
    dark = mode == Mode::System ? desktopIsDark : mode == Mode::Dark;
    const Colors& base = colors();
    QPalette palette(base.text, base.surface, base.surface, base.outline, base.border, base.text, base.surface,
                     base.surface, base.window);
    palette.setColor(QPalette::Highlight, tint(Tone::Accent));
    palette.setColor(QPalette::HighlightedText, base.text);
    palette.setColor(QPalette::PlaceholderText, base.muted);
    palette.setColor(QPalette::Link, color(Tone::Accent));
    for (const auto role : {QPalette::Text, QPalette::WindowText, QPalette::ButtonText})
        palette.setColor(QPalette::Disabled, role, base.faint);
    QApplication::setPalette(palette);
    qApp->setStyleSheet(styleSheet());
}

} // namespace cairn::app::theme
