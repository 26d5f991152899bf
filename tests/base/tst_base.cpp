// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/bytereader.h"
#include "base/json.h"
#include "base/text.h"
#include "support/testdir.h"

#include <sys/stat.h>

#include <cmath>

using namespace cairn;
using namespace cairn::test;

class BaseTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void jsonTakesBareConstantsOnlyOutsideStrings()
    {
        const Json json =
            must(parseJson(R"({"a": NaN, "b": [-Infinity, Infinity, -1], "NaN": "say \"NaN\", Infinity"})", {}));
        QVERIFY(std::isnan(*numberAt(json, "a")));
        QCOMPARE(json["b"][0].get<double>(), -HUGE_VAL);
        QCOMPARE(json["b"][1].get<double>(), HUGE_VAL);
        QCOMPARE(json["b"][2].get<int>(), -1);
        QCOMPARE(*stringAt(json, "NaN"), R"(say "NaN", Infinity)");
        QCOMPARE(pythonJson({{"loss", NAN}}), "{\n  \"loss\": NaN\n}");
    }

    void jsonErrorsNameTheFile()
    {
        VERIFY_CONTAINS(errorOf(parseJson(R"({"a": [1, )", "state.json")),
                        "state.json: its JSON is damaged or cut off");
        QVERIFY(parseJson(std::string(100'000, '['), {}).failedAs(ErrorKind::Unsupported));
    }

    void pathsSurviveJsonWhateverTheirBytes()
    {
        for (const Path& path : {Path("modèle/層.pt"), Path("bad\xff.pt")})
            QCOMPARE(*pathFromJson(must(parseJson(pythonJson(pathToJson(path)), {}))), path);
    }

    void pathsAreComparedByWholeComponents()
    {
        QVERIFY(isWithin("/a/b/c", "/a/b"));
        QVERIFY(isWithin("/a/b", "/a/b"));
        QVERIFY(isWithin("/a", "/"));
        QVERIFY(!isWithin("/a/bc", "/a/b"));
        QVERIFY(staysInside("a/b"));
        QVERIFY(!staysInside("a/../../b"));
        QVERIFY(!staysInside("/a"));
        QVERIFY(!staysInside("."));
    }

    void textIsFormattedForPeople()
    {
        QCOMPARE(formatBytes(999), "999 B");
        QCOMPARE(formatBytes(1234), "1.23 kB");
        QCOMPARE(formatBytes(999'999), "1.00 MB");
        QCOMPARE(formatBytes(UINT64_MAX), "18.4 EB");
        QCOMPARE(countOf(1'002'003, "file"), "1,002,003 files");
        QCOMPARE(printable("é\x1b[0m\xff\n"), "é\\x1b[0m\\xff\\n");
        QCOMPARE(join(wordsOf("valLoss/top1_mAP"), " "), "val loss top map");
        QVERIFY(naturalLess("step9", "step10"));
        QVERIFY(!naturalLess("step10", "step9"));
        QVERIFY(naturalLess("a", "a1"));
    }

    void readerCrossesItsBufferAndReportsTruncation()
    {
        const std::string line(100'000, 'x');
        const SourcePtr source = memorySource(line + "\n\x01\x02", "f");
        ByteReader reader(*source);
        QCOMPARE(must(reader.line(MiB)), line + "\n");
        VERIFY_CONTAINS(errorOf(reader.number<std::uint32_t>()), "at least 2 more are missing");
        QCOMPARE(must(reader.number<std::uint16_t>()), 0x0201);
        QVERIFY(source->readString(1, UINT64_MAX).failedAs(ErrorKind::Corrupt));
    }

    void aFileThatShrinksOrIsAPipeIsAnError()
    {
        const TestDir dir;
        const SourcePtr source = must(realFileSystem().open(dir.write("a", "0123456789")));
        dir.write("a", "01");
        VERIFY_CONTAINS(errorOf(source->head(10)), "shrank");
        QCOMPARE(::mkfifo((dir / "pipe").c_str(), 0600), 0);
        VERIFY_CONTAINS(errorOf(realFileSystem().open(dir / "pipe")), "not a regular file");
    }

    void movingNeverOverwritesAndRemovingFollowsNoLink()
    {
        const TestDir dir;
        FileSystem& fs = realFileSystem();
        QVERIFY(moveDurably(fs, dir.write("a", "1"), dir.write("kept/b", "2")).failedAs(ErrorKind::Refused));
        dir.write("doomed/c", "3");
        std::filesystem::create_symlink(dir / "kept", dir / "doomed/link");
        must(removeTree(fs, dir / "doomed"));
        QCOMPARE(dir.snapshot(), (Snapshot{{"a", "1"}, {"kept/b", "2"}}));
    }
};

QTEST_APPLESS_MAIN(BaseTest)
#include "tst_base.moc"
