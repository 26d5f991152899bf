// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/download.h"
#include "api/hosts.h"
#include "api/pipe/server.h"
#include "api/values/address.h"
#include "base/descriptor.h"
#include "base/digest.h"
#include "base/text.h"
#include "service/service.h"
#include "support/testdir.h"

using namespace cairn;
using namespace cairn::test;

namespace {

std::string sha256Of(std::string_view bytes)
{
    Sha256 digest;
    digest.add(bytes);
    return digest.finishHex();
}

/// A server that lists what it likes, and sends the same bytes for every file.
class Liar final : public Client {
public:
    Result<std::any> send(const Request& request, Task&, const PartReceiver& receiver) override
    {
        if (std::holds_alternative<DigestsRequest>(request))
            return Result<std::any>(tl::in_place, files);
        CAIRN_TRY(receiver(Block{contents}));
        return Result<std::any>(tl::in_place, std::uint64_t(contents.size()));
    }

    std::vector<FileDigest> files;
    std::string contents = "echo";
};

} // namespace

class RemoteTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void anAddressHasItsParts()
    {
        const Path address = "ssh://me@corp@[::1]:2222/scratch/a b";
        const Login login = must(Login::parse(originOf(address)));
        QCOMPARE(login.user, "me@corp");
        QCOMPARE(login.host, "::1");
        QCOMPARE(login.port, 2222);
        QCOMPARE(withoutOrigin(address), "/scratch/a b");
        QCOMPARE(withoutOrigin("ssh://box/~/runs"), "./runs");
        QCOMPARE(withoutOrigin(Path("ssh://box/runs").parent_path()), "/");
        QVERIFY(isWithin("ssh://box/runs", withOrigin("ssh://box", "/")));
        QVERIFY(!isWithin("ssh://box2/runs", withOrigin("ssh://box", "/")));
    }

    void optionsOfSbatchReadAsPeopleWriteThem()
    {
        const SbatchOptions options =
            must(parseSbatchOptions({"-p", "gpu", "-Alab", "--time 1:00", "--exclusive", "-N 1"}));
        QCOMPARE(join(options, " "), "--partition=gpu --account=lab --time=1:00 --exclusive -N1");
        QCOMPARE(join(lastingAmong(overlaid(options, {"--account=", "--time=9"})), " "), "--partition=gpu --time=9");
        VERIFY_CONTAINS(errorOf(parseSbatchOptions({"gpu"})), "not an option of sbatch");
        VERIFY_CONTAINS(errorOf(parseSbatchOptions({"-a0-9"})), "--tasks");
    }

    void hostsComeFromTheConfigAndWhatItIncludes()
    {
        const TestDir dir;
        dir.write("conf.d/lab", "host=lab-1\r\nInclude config\r\n");
        const Path config = dir.write("config", "\xEF\xBB\xBFHost gpubox \"login\" *.edu !old # a remark\n"
                                                "  HostName not.this\nInclude conf.d/*\n#Host gone\nHost gpubox -x\n");
        QCOMPARE(join(hostsInSshConfig(config), " "), "gpubox login lab-1");
    }

    void storedSettingsOfHostsOpen()
    {
        const TestDir dir;
        dir.copy("tests/fixtures/hosts-v1.json", "cairn/hosts.json");
        qputenv("XDG_CONFIG_HOME", dir.path().c_str());
        must(rememberSbatchOptions("", {"--hold", "--gpus=1"}));
        const HostSettings settings = must(settingsOfHost("ssh://gpubox"));
        QCOMPARE(settings.agentFolder, "/scratch/agents");
        QCOMPARE(settings.program, "~/bin/cairnctl");
        QCOMPARE(join(settings.sbatch, " "), "--account=lab --time=2:00:00");
        QCOMPARE(join(must(settingsOfHost("")).sbatch, " "), "--gpus=1");

        dir.write("cairn/hosts.json", R"({"version": 2})");
        VERIFY_CONTAINS(errorOf(saveSettingsOfHost("", {})), "a later Cairn");
    }

    void aDownloadWritesNothingElse_data()
    {
        QTest::addColumn<QString>("name");
        for (const char* name :
             {"../beside", "inner/../../beside", "/tmp/cairn-absolute", ".", "inner/", ".cairn/pins.json"})
            QTest::newRow(name) << name;
    }

    void aDownloadWritesNothingElse()
    {
        QFETCH(const QString, name);
        const TestDir dir;
        Liar server;
        server.files = {{.name = name.toStdString(), .bytes = 4, .sha256 = sha256Of("echo")}};
        Task task;
        VERIFY_CONTAINS(errorOf(download(server, "ssh://box/model", dir / "here/model", task)),
                        "cannot be a part of it");
        QVERIFY(dir.snapshot(true).empty());
    }

    void aDownloadTakesOnlyWhatWasAnnounced()
    {
        const TestDir dir;
        Liar server;
        Task task;
        server.files = {{.name = "a", .bytes = 3, .sha256 = sha256Of("ech")}};
        VERIFY_CONTAINS(errorOf(download(server, "ssh://box/model", dir / "model", task)), "more than it announced");
        server.files = {{.name = "a", .bytes = 4, .sha256 = sha256Of("else")}};
        VERIFY_CONTAINS(errorOf(download(server, "ssh://box/model", dir / "model", task)), "does not match its digest");
        QVERIFY(!dir.has("model"));
    }

    void aDownloadDropsWhatIsLeftOfAnotherVersion()
    {
        const TestDir dir;
        const Path source = dir.write("there/model/a", "new weights").parent_path();
        dir.write(".model.download/partial/a", "old");
        dir.write(".model.download/partial/gone", "old");
        Task task;
        QCOMPARE(must(download(*makeService(), source, dir / "model", task)).resumedBytes, 0U);
        QCOMPARE(dir.snapshot(true), (Snapshot{{"model/a", "new weights"}, {"there/model/a", "new weights"}}));
    }

    void aFolderThatIsThereStaysAFolder()
    {
        const TestDir dir;
        const Path file = dir.write("there/a", "weights");
        for (const char* name : {"for-file", "for-folder"})
            std::filesystem::create_directory(dir / name);
        dir.link("link", "for-folder");
        const auto service = makeService();
        Task task;
        QCOMPARE(must(download(*service, file, dir / "for-file", task)).output, dir / "for-file/a");
        QCOMPARE(must(download(*service, file, dir / "new/", task)).output, dir / "new/a");
        must(download(*service, dir / "there", dir / "link", task));
        for (const char* name : {"for-file", "for-folder", "new"}) {
            QCOMPARE(contentsOf(dir / name / "a"), "weights");
            QCOMPARE(must(realFileSystem().list(dir / name)).size(), 1U);
        }
        VERIFY_CONTAINS(errorOf(download(*service, file, dir / "for-file", task)), "will not be overwritten");
    }

    void anAgentEndsWhenItsClientFallsSilent()
    {
        const TestDir dir;
        const Path large = dir.write("large", std::string(4 * MiB, 'x'));
        std::array<int, 2> input{};
        std::array<int, 2> output{};
        QCOMPARE(::pipe(input.data()), 0);
        QCOMPARE(::pipe(output.data()), 0);
        const std::array ends{Descriptor(input[0]), Descriptor(input[1]), Descriptor(output[0]), Descriptor(output[1])};
        // Nobody reads the answer, which is more than the pipe holds.
        const std::string lines = fmt::format("{{\"hello\": {{\"protocol\": 1}}}}\n"
                                              R"({{"id": 1, "request": {{"kind": "contents", "file": "{}"}}}})"
                                              "\n",
                                              large.native());
        QCOMPARE(::write(input[1], lines.data(), lines.size()), std::ssize(lines));
        QCOMPARE(errorOf(serve(*makeService(), input[0], output[1], {}, std::chrono::milliseconds(300))), "");
    }
};

QTEST_APPLESS_MAIN(RemoteTest)
#include "tst_remote.moc"

#include <array>
