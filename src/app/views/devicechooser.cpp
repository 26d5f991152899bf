// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/devicechooser.h"

#include "app/session.h"
#include "app/strings.h"

#include <utility>

namespace cairn::app {
namespace {

constexpr const char* builtin = "builtin";

} // namespace

DeviceChooser::DeviceChooser(Session& session, QWidget* parent)
    : QComboBox(parent)
    , m_session(session)
{
    setObjectName("deviceChooser");
    setAccessibleName(tr("Device"));
    setToolTip(tr("Where tensors are validated and compared"));
    setSizeAdjustPolicy(AdjustToContents);
    addItem(tr("Device: automatic"), "auto");
    addItem(tr("Device: CPU"), "cpu");
    addItem(tr("Device: CPU, built-in"), builtin);
    addItem(tr("Device: CUDA"), "cuda");
    connect(&session, &Session::folderChanged, this, [this, usual = count(), origin = std::string()]() mutable {
        if (std::exchange(origin, m_session.origin()) == m_session.origin())
            return;
        m_asked = false; // another machine has other devices
        setCurrentIndex(0);
        setItemText(findData("cuda"), tr("Device: CUDA"));
        while (count() > usual)
            removeItem(usual);
    });
    connect(this, &QComboBox::currentIndexChanged, this, [this] {
        if (currentData() == builtin)
            m_session.setCompute({"cpu", EngineChoice::Builtin});
        else
            m_session.setCompute({currentData().toString().toStdString(), EngineChoice::LibtorchIfPresent});
    });
}

void DeviceChooser::showPopup()
{
    if (!std::exchange(m_asked, true)) {
        m_session.jobs().start(
            JobKind::Background,
            [&client = m_session.client(), place = m_session.folder()](Job& job) {
                return client.ask(DevicesRequest{place}, job.task);
            },
            [this](const Result<EngineInfo>& engine) {
                if (!engine)
                    return m_session.report(engine.error());
                setToolTip(asToolTip(toolTip() + ". " + shown(describe(*engine))));
                // The CPU and the first GPU are listed already.
                for (std::size_t i = 2; i < engine->devices.size(); ++i)
                    addItem(tr("Device: %1").arg(shown(engine->devices[i].description)), shown(engine->devices[i].id));
                if (engine->devices.size() == 1)
                    setItemText(findData("cuda"), tr("Device: CUDA (none found)"));
            });
    }
    QComboBox::showPopup();
}

} // namespace cairn::app
