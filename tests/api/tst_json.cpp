// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/json.h"
#include "api/pipe/messages.h"
#include "support/testdir.h"

#include <cmath>

using namespace cairn;
using namespace cairn::test;

namespace {

Result<Request> requestIn(const std::string& text)
{
    return requestFromJson(Json::parse(text));
}

template <typename T>
T throughText(const T& value)
{
    const Json json = Json::parse(json::Writer()(value).dump());
    return must(json::Reader(json::Reader::UnknownKeys::Refused).read<T>(json));
}

template <typename T>
void addNamesIn(Json& all, const std::string& place)
{
    if constexpr (std::is_enum_v<T>) {
        all[place] = enumNames<T>();
    } else if constexpr (json::HasFields<T>) {
        all[place] = json::keysOf<T>();
        auto key = json::keysOf<T>().begin();
        T().visitFields(
            [&]<typename... Members>(const Members&...) { (addNamesIn<Members>(all, place + '.' + *key++), ...); });
        if constexpr (requires { typename T::Reply; })
            addNamesIn<typename T::Reply>(all, place + " reply");
    } else if constexpr (json::IsMap<T>) {
        addNamesIn<typename T::mapped_type>(all, place);
    } else if constexpr (requires { typename T::value_type; }) {
        addNamesIn<typename T::value_type>(all, place);
    } else if constexpr (requires { std::get<0>(T()).tag; }) {
        [&]<typename... Kinds>(const std::variant<Kinds...>*) {
            all[place] = {Kinds::tag...};
            (addNamesIn<Kinds>(all, place + '.' + std::string(Kinds::tag)), ...);
        }(static_cast<const T*>(nullptr));
    }
}

/// The members of each object and the values of each enumeration, by where they stand.
Json namesOfTheProtocol()
{
    Json all;
    addNamesIn<Request>(all, "request");
    addNamesIn<Progress>(all, "progress");
    all["request.scan part"] = json::keysOf<FoundRun>();
    return all;
}

} // namespace

class JsonTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aRequestNeedsOnlyWhatDiffersFromItsDefaults()
    {
        const Request request = must(requestIn(
            R"({"kind": "plan", "change": {"kind": "prune", "folder": "runs", "rules": {"keep_last": 2, "metric": {"direction": "max"}}}})"));
        const auto& plan = std::get<PlanRequest>(request);
        const auto& prune = std::get<PruneRequest>(plan.change);
        QCOMPARE(prune.folder, Path("runs"));
        QCOMPARE(prune.rules.keepLast, 2U);
        QCOMPARE(prune.rules.metric.direction, Direction::Max);
        QVERIFY(prune.rules.nestedRuns);
        QCOMPARE(plan.settings.settleSeconds, defaultSettleSeconds);
    }

    void aFaultIsNamedWithItsPlace_data()
    {
        QTest::addColumn<QString>("request");
        QTest::addColumn<QString>("complaint");
        QTest::newRow("no object") << "[]" << "it must be an object";
        QTest::newRow("unknown kind") << R"({"kind": "burn"})" << "'kind' must be one of locate, scan";
        QTest::newRow("misspelt option") << R"({"kind": "watch", "rules": {"keep_lst": 1}})"
                                         << "'rules.keep_lst' is unknown; there are keep_last";
        QTest::newRow("negative count") << R"({"kind": "watch", "rules": {"keep_last": -1}})"
                                        << "'rules.keep_last' must be from 0 to";
        QTest::newRow("huge step") << R"({"kind": "find", "step": 9223372036854775808})" << "'step' must be from";
        QTest::newRow("fraction") << R"({"kind": "find", "step": 1.5})" << "'step' must be a whole number";
        QTest::newRow("text as flag") << R"({"kind": "latest", "valid": "false"})" << "'valid' must be true or false";
        QTest::newRow("item of a list") << R"({"kind": "validate", "paths": ["a", 3]})" << "'paths.1' must be text";
        QTest::newRow("cut path") << R"({"kind": "locate", "path": "a\u0000b"})" << "'path' must be a path";
        QTest::newRow("unknown name") << R"({"kind": "scan", "depth": "full"})" << "'depth' must be one of names";
    }

    void aFaultIsNamedWithItsPlace()
    {
        QFETCH(QString, request);
        QFETCH(QString, complaint);
        VERIFY_CONTAINS(errorOf(requestIn(request.toStdString())), complaint.toStdString());
    }

    void whatJsonCannotSayComesBackAllTheSame()
    {
        RunData data;
        data.run.path = "/runs/caf\xe9";
        data.run.parameters = {
            {"text", std::string("NaN")}, {"number", double(NAN)}, {"whole", 2.0}, {"none", nullptr}};
        data.history.series["p\xe9rte"] = {{.step = 1, .value = -HUGE_VAL}, {.step = 2, .value = 0.1}};
        const RunData back = throughText(data);

        QCOMPARE(back.run.path, data.run.path);
        QCOMPARE(std::get<std::string>(back.run.parameters.at(0).value), "NaN");
        QVERIFY(std::isnan(std::get<double>(back.run.parameters.at(1).value)));
        QCOMPARE_EQ(std::get<double>(back.run.parameters.at(2).value), 2.0);
        QVERIFY(std::holds_alternative<std::nullptr_t>(back.run.parameters.at(3).value));
        QCOMPARE_EQ(back.history.series.at("p\xe9rte").at(0).value, -HUGE_VAL);
        QCOMPARE_EQ(back.history.series.at("p\xe9rte").at(1).value, 0.1);
    }

    void bytesOfEveryLengthComeBack()
    {
        for (std::string bytes; bytes.size() < 7; bytes += char(255 * (bytes.size() % 2))) {
            const Block back = throughText(Block{bytes});
            QCOMPARE(std::string(back.bytes.begin(), back.bytes.end()), bytes);
        }
    }

    void aReplyMayHaveMembersOfALaterCairn()
    {
        const std::any reply = must(replyFromJson(BestRequest(), {{"path", "/a"}, {"confidence", 1}}));
        QCOMPARE(std::any_cast<Pick>(reply).path, Path("/a"));
    }

    void linesAreCutWhereverTheReadsEnd()
    {
        LineCutter cutter(4);
        std::string seen;
        for (const char* bytes : {"ab", "cd\n\r\ne", "fghi", "jk", "\nl\n"})
            cutter.add(bytes, [&](const Result<std::string_view>& line) {
                seen += std::string(line.value_or("too long")) + '|';
            });
        QCOMPARE(seen, "abcd|too long|l|");
    }

    /// Names come from identifiers, so renaming one would silently break programs.
    void everyNameOfProtocol1IsStillThere()
    {
        const Json released = must(readJsonFile(realFileSystem(), sourcePath("tests/fixtures/protocol-v1.json")));
        const Json present = namesOfTheProtocol();
        QVERIFY(released.contains("request"));
        for (const auto& [type, names] : released.items()) {
            for (const Json& name : names)
                QVERIFY2(std::ranges::count(member(present, type), name) > 0, (type + ' ' + name.dump()).c_str());
        }
    }
};

QTEST_APPLESS_MAIN(JsonTest)
#include "tst_json.moc"
