// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/loginprompts.h"
#include "app/mainwindow.h"
#include "app/strings.h"
#include "base/userfolders.h"
#include "remote/router.h"
#include "service/service.h"

#include <QApplication>
#include <QCommandLineParser>

int main(int argc, char** argv)
{
    const QApplication application(argc, argv);
    QApplication::setApplicationName("cairn");
    QApplication::setApplicationVersion(CAIRN_VERSION);
    QApplication::setDesktopFileName("cairn");

    QCommandLineParser parser;
    parser.setApplicationDescription("Browse and manage machine-learning checkpoints.");
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addPositionalArgument(
        "folder", "A run, or a folder with runs beneath it. It may be ssh://[USER@]HOST[:PORT]/PATH.", "[folder]");
    parser.process(application);
    if (parser.positionalArguments().size() > 1)
        parser.showHelp(2);

    cairn::app::theme::apply(cairn::app::Settings().theme());
    const auto service = cairn::makeService(cairn::realFileSystem(), cairn::userCacheFolder());
    cairn::app::LoginPrompts prompts;
    const auto client =
        cairn::makeRouter(*service, {.prompter = prompts.prompter(), .patience = std::chrono::hours(24)});
    cairn::app::MainWindow window(*client);
    window.show();
    if (!parser.positionalArguments().isEmpty())
        window.open(cairn::app::toPath(parser.positionalArguments().first()));
    return QApplication::exec();
}
