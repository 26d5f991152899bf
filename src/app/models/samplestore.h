// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/sample.h"
#include "app/session.h"

#include <QCache>
#include <QImage>

namespace cairn::app {

/// What can be shown of a sample: an image, a text, or why there is neither.
struct DecodedSample {
    QImage image;
    QSize fullSize;
    QString text;
    QString problem;
};

/// Reads and decodes the samples that are asked for, two at a time and the latest first, within a fixed amount of
/// memory.
class SampleStore : public QObject {
    Q_OBJECT

public:
    static constexpr int largestSide = 4096;

    explicit SampleStore(Session& session);

    /// With its image no larger than about `side`. If it is null, decoded() will follow. It lasts until the next call.
    const DecodedSample* get(const Sample& sample, int side);
    /// Hands a private copy to the desktop's own player or viewer.
    void openOutside(const Sample& sample);

Q_SIGNALS:
    void decoded();

private:
    struct Wish {
        QString key;
        Sample sample;
        int side = 0;
    };

    void startNext();

    Session& m_session;
    QCache<QString, DecodedSample> m_cache;
    std::deque<Wish> m_wishes;
    std::set<QString> m_underWay;
    std::vector<std::shared_ptr<const void>> m_copies; ///< deleted with the store
};

} // namespace cairn::app
