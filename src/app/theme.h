// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QColor>
#include <QIcon>

#include <functional>

class QWidget;

namespace cairn::app {

enum class Tone { Plain, Muted, Accent, Gold, Good, Warning, Bad };

namespace theme {

enum class Mode { System, Light, Dark };

struct Colors {
    QColor window;
    QColor sidebar;
    QColor surface;
    QColor border;
    QColor outline;
    QColor text;
    QColor muted;
    QColor faint;
};

/// These follow the mode, so they are for use when painting, and not for keeping.
const Colors& colors();
bool isDark();

/// For text, strong enough to be read on the surface and on the tint.
QColor color(Tone tone);
QColor tint(Tone tone);
/// No two are the same, and the first seven stay distinct under the common kinds of colour blindness.
QColor curveColor(std::size_t index);
/// For a quantity, from 0 to 1.
QColor rampColor(double share);

QColor withAlpha(QColor color, int alpha);
/// For axes, legends and badges.
QFont smallFont();

/// One of resources/icons, by its name. It follows the mode.
QIcon icon(const QString& name, std::function<QColor()> ink);
QIcon icon(const QString& name, Tone tone = Tone::Plain);
QIcon logo();

/// Lets the style sheet colour a widget.
void setTone(QWidget* widget, Tone tone);

/// Sets the style, font and palette of the application.
void apply(Mode mode = Mode::System);

} // namespace theme
} // namespace cairn::app
