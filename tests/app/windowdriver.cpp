// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/windowdriver.h"

#include "api/pipe/connection.h"
#include "remote/router.h"
#include "service/service.h"

#include <QAbstractItemModelTester>
#include <QLineEdit>
#include <QPushButton>
#include <QToolBar>

namespace cairn::test {
namespace {

/// Stands where the faulty disk cannot, which is in front of another process.
class GatedClient final : public Client {
public:
    GatedClient(std::unique_ptr<Client> inner, std::function<void()> gate)
        : m_inner(std::move(inner))
        , m_gate(std::move(gate))
    {
    }

    Result<std::any> send(const Request& request, Task& task, const PartReceiver& receiver) override
    {
        m_gate();
        return m_inner->send(request, task, receiver);
    }

private:
    std::unique_ptr<Client> m_inner;
    std::function<void()> m_gate;
};

} // namespace

void WindowDriver::noteAccess()
{
    m_readsOnUiThread += std::this_thread::get_id() == m_uiThread ? 1 : 0;
    m_diskStalls.wait(true);
}

std::unique_ptr<Client> WindowDriver::makeClient()
{
    const Path cache = m_dir->path().parent_path() / "cache";
    const std::string program = qgetenv("CAIRN_SERVE").toStdString();
    m_service = makeService(*m_fs, cache);
    auto router = makeRouter(*m_service, {.prompter = m_prompts.prompter()});
    if (!m_origin.empty())
        return std::make_unique<GatedClient>(std::move(router), [this] { noteAccess(); });
    if (program.empty())
        return router;
    const std::vector<std::string> command{"/usr/bin/env", "XDG_CACHE_HOME=" + cache.native(), program, "serve"};
    return std::make_unique<GatedClient>(must(connectTo(command, {})), [this] { noteAccess(); });
}

void WindowDriver::init()
{
    m_dir = std::make_unique<TestDir>();
    m_dir->copySamples();
    QSettings::setPath(QSettings::IniFormat, QSettings::UserScope, (m_dir->path().parent_path() / "config").c_str());
    m_fs = std::make_unique<FaultyFileSystem>();
    m_fs->beforeRead = m_fs->beforeChange = [this](const Path&) {
        noteAccess();
        return Result<>();
    };
    launch();
}

void WindowDriver::cleanup()
{
    m_diskStalls = false;
    m_diskStalls.notify_all();
    m_window.reset();
    m_client.reset();
    m_service.reset();
    QCOMPARE(m_readsOnUiThread.load(), 0);
}

void WindowDriver::launch()
{
    m_window.reset();
    app::theme::apply(app::Settings().theme());
    m_client.reset();
    m_client = makeClient();
    m_window = std::make_unique<app::MainWindow>(*m_client);
    for (const QAbstractItemView* view : m_window->findChildren<QAbstractItemView*>()) {
        if (QByteArray(view->model() ? view->model()->metaObject()->className() : "").startsWith("cairn::")
            && !view->inherits("QHeaderView"))
            new QAbstractItemModelTester(view->model(), view->model());
    }
    m_window->resize(1366, 768);
    m_window->show();
    m_window->activateWindow();
    if (!QTest::qWaitForWindowActive(m_window.get()))
        throw std::runtime_error("the window never came up");
}

Path WindowDriver::place(const Path& relative) const
{
    return withOrigin(m_origin, relative.empty() ? m_dir->path() : *m_dir / relative);
}

void WindowDriver::settle() const
{
    const auto isIdle = [this] { return m_window->session().jobs().isIdle() && !m_window->session().hasNews(); };
    do {
        if (!QTest::qWaitFor(isIdle, 120'000))
            throw std::runtime_error("a job never ended");
        QTest::qWait(1); // closed dialogs go, and plots are redrawn
    } while (!isIdle());
}

QModelIndex WindowDriver::rowNamed(const char* view, const QString& name) const
{
    const QAbstractItemModel* model = find<QAbstractItemView>(view)->model();
    const int column = QByteArray(view) == "planTable" ? 1 : 0;
    return model->match(model->index(0, column), Qt::DisplayRole, name, 1, Qt::MatchExactly | Qt::MatchRecursive)
        .value(0);
}

std::string WindowDriver::row(const QString& name, const char* view) const
{
    const QModelIndex index = rowNamed(view, name);
    QStringList cells;
    for (int column = 0; index.isValid() && column < index.model()->columnCount(); ++column)
        cells << index.siblingAtColumn(column).data(Qt::AccessibleTextRole).toString();
    return cells.join('|').toStdString();
}

QString WindowDriver::rowNames(const char* view) const
{
    const QAbstractItemModel* model = find<QAbstractItemView>(view)->model();
    QStringList names;
    for (int i = 0; i < model->rowCount(); ++i)
        names << model->index(i, 0).data().toString();
    return names.join(' ');
}

void WindowDriver::clickRow(const char* viewName, const QString& name, Qt::KeyboardModifiers modifiers) const
{
    auto* view = find<QAbstractItemView>(viewName);
    const QModelIndex index = rowNamed(viewName, name);
    view->scrollTo(index);
    QTest::mouseClick(view->viewport(), Qt::LeftButton, modifiers, view->visualRect(index).center());
    settle();
}

void WindowDriver::click(QWidget* widget) const
{
    if (!widget->isVisible())
        throw std::runtime_error(widget->objectName().toStdString() + " is not on show");
    QTest::mouseClick(widget, Qt::LeftButton, {}, {8, widget->height() / 2});
    settle();
}

void WindowDriver::clickTool(const char* action) const
{
    click(find<QToolBar>()->widgetForAction(find<QAction>(action)));
}

void WindowDriver::press(QKeyCombination keys) const
{
    m_window->activateWindow();
    std::ignore = QTest::qWaitForWindowActive(m_window.get());
    QTest::keyClick(m_window->windowHandle(), keys.key(), keys.keyboardModifiers());
    settle();
}

void WindowDriver::type(const char* field, const QString& text) const
{
    find<QLineEdit>(field)->selectAll();
    QTest::keyClick(find<QLineEdit>(field), Qt::Key_Backspace);
    QTest::keyClicks(find<QLineEdit>(field), text);
    settle();
}

void WindowDriver::go(app::Page page) const
{
    press(Qt::CTRL | Qt::Key(Qt::Key_1 + int(page)));
}

void WindowDriver::agree() const
{
    click(find<QPushButton>("applyButton"));
}

void WindowDriver::openSamples(const char* run)
{
    m_window->session().open(place());
    settle();
    if (run)
        clickRow("runTree", run);
}

} // namespace cairn::test
