// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QColor>
#include <QIcon>

class QWidget;

namespace cairn::app {

enum class Tone { Plain, Muted, Accent, Gold, Good, Warning, Bad };

namespace theme {

inline constexpr QColor window(0xf6, 0xf7, 0xf9);
inline constexpr QColor sidebar(0xee, 0xf0, 0xf4);
inline constexpr QColor surface(0xff, 0xff, 0xff);
inline constexpr QColor border(0xe0, 0xe4, 0xe9);
inline constexpr QColor text(0x1f, 0x27, 0x31);
inline constexpr QColor muted(0x66, 0x70, 0x7c);

/// For text, strong enough to be read on the surface and on the tint.
QColor color(Tone tone);
QColor tint(Tone tone);
/// Distinct under the common kinds of colour blindness.
QColor curveColor(std::size_t index);

/// One of resources/icons, by its name.
QIcon icon(const QString& name, Tone tone = Tone::Plain);
QIcon logo();

/// Lets the style sheet colour a widget.
void setTone(QWidget* widget, Tone tone);

/// Sets the style, font and palette of the application.
void apply();

} // namespace theme
} // namespace cairn::app
