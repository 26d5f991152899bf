// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/encoding.h"
#include "base/json.h"
#include "catalog/scan/pointers.h"
#include "metrics/logs.h"
#include "support/curves.h"
#include "support/testdir.h"

#include <QStringEncoder>

using namespace cairn;
using namespace cairn::test;
using namespace std::string_literals;

namespace {

std::string savedAs(QStringConverter::Encoding encoding, const std::string& text)
{
    QStringEncoder encoder(encoding, QStringConverter::Flag::WriteBom);
    return QByteArray(encoder(QString::fromStdString(text))).toStdString();
}

/// `text` in the encoding of the current row.
std::string saved(const std::string& text)
{
    QFETCH(QStringConverter::Encoding, encoding);
    return savedAs(encoding, text);
}

void addEncodings()
{
    QTest::addColumn<QStringConverter::Encoding>("encoding");
    QTest::newRow("UTF-8 with a mark") << QStringConverter::Utf8;
    QTest::newRow("UTF-16, little-endian") << QStringConverter::Utf16LE;
    QTest::newRow("UTF-16, big-endian") << QStringConverter::Utf16BE;
}

History historyOf(const std::string& name, const std::string& bytes)
{
    const TestDir dir;
    return must(readLogs(realFileSystem(), {dir.write(name, bytes)}, Axis::Step, {}));
}

/// A log of one metric, with a row for each of `cells`.
History column(char separator, const std::vector<std::string>& cells)
{
    std::string text = fmt::format("step{}x\n", separator);
    for (std::size_t row = 0; row < cells.size(); ++row)
        text += fmt::format("{}{}\"{}\"\n", row + 1, separator, cells[row]);
    return historyOf("log.csv", text);
}

double lastValue(char separator, const std::vector<std::string>& cells)
{
    return column(separator, cells).series.at("x").back().value;
}

} // namespace

class TextTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void blocksMayEndInsideACharacter_data() { addEncodings(); }
    void blocksMayEndInsideACharacter()
    {
        const std::string original = "é層🙂 and 🙂";
        const std::string bytes = saved(original);
        TextDecoder decoder({});
        std::string text;
        must(decoder.append(bytes.substr(0, 3), text));
        for (const char byte : bytes.substr(3))
            must(decoder.append({&byte, 1}, text));
        QCOMPARE(text, original);
    }

    void halfOfAPairLosesNothingElse()
    {
        const std::string mark = "\xff\xfe";
        const std::string firstHalf = "\x3d\xd8";
        const std::string secondHalf = "\x42\xde";
        const std::string words(100'000, 'a');
        const std::string wide = savedAs(QStringConverter::Utf16LE, words).substr(mark.size());
        const std::string bytes = mark + firstHalf + wide + secondHalf + wide + firstHalf;
        QCOMPARE(must(decodeText(bytes, {})), words + words);
    }

    void bytesWithoutAMarkAreKept() { QCOMPARE(must(decodeText("caf\xe9.pt", {})), "caf\xe9.pt"); }

    void logsReadAlikeInEveryEncoding_data() { addEncodings(); }
    void logsReadAlikeInEveryEncoding()
    {
        const QString expected = "loss🙂 1:0.5 2:0.25";
        const std::string table = "step,loss🙂\n1,0.5\n2,0.25\n";
        const std::string array = "[{\"step\": 1,\n\"loss🙂\": 0.5},\n{\"step\": 2,\n\"loss🙂\": 0.25}]";
        QCOMPARE(textOf(historyOf("log.csv", saved(table))), expected);
        QCOMPARE(textOf(historyOf("training.log", saved(table))), expected);
        QCOMPARE(textOf(historyOf("history.json", saved(array))), expected);

        const TestDir dir;
        QVERIFY(isLog(realFileSystem(), dir.write("history.json", saved(array))));
    }

    void aLongLogIsReadToItsEnd_data() { addEncodings(); }
    void aLongLogIsReadToItsEnd()
    {
        constexpr std::size_t rows = 20'000;
        std::string table = "step,loss,note\n";
        for (std::size_t step = 1; step <= rows; ++step)
            table += fmt::format("{},0.5,🙂🙂\r\n", step);
        const History history = historyOf("log.csv", saved(table));
        QCOMPARE(history.series.at("loss").size(), rows);
        QVERIFY(history.problems.empty());
    }

    void pointersReadAlikeInEveryEncoding_data() { addEncodings(); }
    void pointersReadAlikeInEveryEncoding()
    {
        const TestDir dir;
        const Pointer pointer = must(readPointer(realFileSystem(), dir.write("latest.txt", saved("step_2.pt\r\n"))));
        QCOMPARE(join(pointer.names, " "), "step_2.pt");
    }

    void aRecordInUtf16IsRefusedWithTheCause()
    {
        const TestDir dir;
        const Path file = dir.write("registry.json", savedAs(QStringConverter::Utf16LE, "{}"));
        VERIFY_CONTAINS(errorOf(readJsonFile(realFileSystem(), file)), "saved as UTF-16");
    }

    void printableEscapesEachByteThatIsNoText()
    {
        QCOMPARE(printable("é🙂"), "é🙂");
        QCOMPARE(printable("a\xc2\x9b"), "a\\xc2\\x9b");
        QCOMPARE(printable("\xc0\xafé"), "\\xc0\\xafé");
        QCOMPARE(printable("\xed\xa0\x80"), "\\xed\\xa0\\x80");
        QCOMPARE(printable("é\xe5\xb1"), "é\\xe5\\xb1");
    }

    void onlyLatin1BecomesBytes()
    {
        QCOMPARE(toLatin1("a\0ÿ"s).value_or(""), "a\0\xff"s);
        QVERIFY(!toLatin1("層"));
        QVERIFY(!toLatin1("\xc3"));
    }

    void noCellChangesHowALaterOneReads()
    {
        const std::vector<std::string> cells{"0,5", "0.5", "1,234", "1.234", "1,234.5", "1.234,5", "1,234,567"};
        for (const char separator : {',', ';', '\t', '|'}) {
            for (const std::string& earlier : cells) {
                for (const std::string& cell : cells)
                    QCOMPARE(lastValue(separator, {earlier, cell}), lastValue(separator, {cell}));
            }
        }
    }

    void theSeparatorSettlesALoneComma()
    {
        QCOMPARE(lastValue(',', {"1,234"}), 1234.0);
        QCOMPARE(lastValue(';', {"1,234"}), 1.234);
        QCOMPARE(lastValue('\t', {"1,234"}), 1.234);
    }

    void aDoubtfulNumberIsReportedWhereverItStands()
    {
        VERIFY_CONTAINS(column(';', {"0,5", "1.234"}).problems.at(0).text(), "line 3: '1.234' could be thousands");
        VERIFY_CONTAINS(column(';', {"1.234", "0,5"}).problems.at(0).text(), "line 2: '1.234' could be thousands");
        VERIFY_CONTAINS(column('\t', {"0.5", "1,234"}).problems.at(0).text(), "line 3: '1,234' could be thousands");
        VERIFY_CONTAINS(column(',', {"0,5", "1,234"}).problems.at(0).text(), "line 3: '1,234' could have a decimal");
    }

    void aFileWithOneDecimalMarkRaisesNoDoubt()
    {
        QVERIFY(column(';', {"1.234", "0.5"}).problems.empty());
        QVERIFY(column(';', {"1,234", "0,5"}).problems.empty());
        QVERIFY(column('\t', {"1,234", "0,5"}).problems.empty());
    }
};

QTEST_APPLESS_MAIN(TextTest)
#include "tst_text.moc"
