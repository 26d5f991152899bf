// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QWidget>

#include <functional>

namespace cairn::app {

/// A bar divided among the parts of a whole, with a legend of their sizes beneath.
class ShareBar : public QWidget {
    Q_OBJECT

public:
    struct Part {
        QString name;
        std::uint64_t bytes = 0;
        std::function<QColor()> color;
    };

    explicit ShareBar(QWidget* parent = nullptr);

    /// Parts of no size are left out.
    void setParts(std::vector<Part> parts);

    bool hasHeightForWidth() const override { return true; }
    int heightForWidth(int width) const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    /// Where each part's entry in the legend begins.
    std::vector<QPoint> layOut(int width) const;

    std::vector<Part> m_parts;
};

} // namespace cairn::app
