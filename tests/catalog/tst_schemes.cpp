// SPDX-License-Identifier: GPL-3.0-or-later
// Random naming schemes, parts and crash points, among files that are no saves.
#include "base/text.h"
#include "support/dice.h"
#include "support/networks.h"
#include "support/planning.h"

#include <algorithm>

using namespace cairn;
using namespace cairn::test;

namespace {

std::string oneOf(Dice& dice, const std::vector<std::string>& choices)
{
    return choices[dice.below(choices.size())];
}

/// A run that the test has made, and so knows.
class MadeUpRun {
public:
    MadeUpRun(const TestDir& dir, Dice& dice)
        : m_dir(dir)
        , m_dice(dice)
        , m_folder(oneOf(dice, {"run", "run/checkpoints", "out/exp"}))
        , m_number(oneOf(dice, {"_{}", "-{:06}", "_step{}", "_iter_{}", "-epoch={}", "_ep{:03}"}))
        , m_extension(oneOf(dice, {".pt", ".pth", ".safetensors", ".ckpt"}))
    {
        const std::vector<std::string> parts = chooseParts();
        const int interval = std::array{1, 10, 500}.at(dice.below(3));
        const int count = 4 + int(dice.below(4));
        const std::size_t writtenLast = 1 + dice.below(parts.size()); // fewer than all is a crash
        const std::vector<std::string> strangers = chooseStrangers();
        for (int i = 1; i <= count; ++i) {
            const std::string number = fmt::format(fmt::runtime(m_number), i * interval);
            std::vector<Path>& save = saves.emplace_back();
            for (std::size_t part = 0; part < (i == count ? writtenLast : parts.size()); ++part)
                save.push_back(write(replaceAll(parts[part], "#", number), contentsOfPart(parts[part], part, i)));
            for (const std::string& form : strangers) {
                const bool isModel = contains(form, "members/");
                others.push_back(write(replaceAll(form, "#", isModel ? std::to_string(i) : number),
                                       isModel ? network(20 + i, 1) : results(i)));
            }
        }
        newestComplete = saves.size() - (writtenLast == parts.size() ? 1 : 2);
    }

    std::vector<std::vector<Path>> saves;
    std::size_t newestComplete = 0;
    std::vector<Path> others;

private:
    std::vector<std::string> chooseParts()
    {
        const std::string stem = oneOf(m_dice, {"model", "net", "checkpoint"});
        const std::vector<std::vector<std::string>> networks{
            {stem + "#@"},
            {"G#@", "D#@"},
            {stem + "#_rank0@", stem + "#_rank1@", stem + "#_rank2@"},
            {stem + "#@", "ema#@"},
            {"actor/" + stem + "#@", "critic/" + stem + "#@"},
        };
        std::vector<std::string> parts = networks[m_dice.below(networks.size())];
        for (const char* extra : {"optimizer#@", "rng_state#.pt", "meta#.json", "DONE#"}) {
            if (!contains(parts[0], "/") && m_dice.oneIn(3))
                parts.emplace_back(extra);
        }
        return parts;
    }

    std::vector<std::string> chooseStrangers()
    {
        std::vector<std::string> forms;
        for (const char* form :
             {"logits#@", "rollout#@", "samples#.png", "val_dump#@", "metrics#.pt", "members/model_#@"}) {
            if (m_dice.oneIn(3))
                forms.emplace_back(form);
        }
        return forms;
    }

    static std::string contentsOfPart(const std::string& form, std::size_t part, int step)
    {
        if (form.starts_with("DONE") || form.starts_with("meta"))
            return form.starts_with("meta") ? "{}" : "";
        return network(unsigned(part), step);
    }

    Path write(const std::string& name, const std::string& contents)
    {
        Path file = m_dir.write(m_folder / replaceAll(name, "@", m_extension), contents);
        m_dir.setAge(file, m_age -= 60);
        return file;
    }

    const TestDir& m_dir;
    Dice& m_dice;
    Path m_folder;
    std::string m_number;
    std::string m_extension;
    std::int64_t m_age = 900'000;
};

} // namespace

class SchemesTest : public Planning {
    Q_OBJECT

private Q_SLOTS:
    void theNewestCompleteSaveAndAllOtherFilesSurvive_data()
    {
        QTest::addColumn<unsigned>("seed");
        for (unsigned seed = 1; seed <= 200; ++seed)
            QTest::addRow("seed %u", seed) << seed;
    }
    void theNewestCompleteSaveAndAllOtherFilesSurvive()
    {
        QFETCH(unsigned, seed);
        Dice dice(seed);
        const TestDir dir;
        const MadeUpRun made(dir, dice);
        for (int round = 0; round < 2; ++round) // what a prune leaves must be understood too
            apply(prune(dir.path(), {.keepLast = 1}));
        for (const Path& file : made.others)
            QVERIFY2(std::filesystem::exists(file), file.c_str());
        for (std::size_t i = 0; i < made.saves.size(); ++i) {
            for (const Path& file : made.saves[i])
                QVERIFY2(std::filesystem::exists(file) == (i >= made.newestComplete), file.c_str());
        }
    }
};

QTEST_APPLESS_MAIN(SchemesTest)
#include "tst_schemes.moc"
