// SPDX-License-Identifier: GPL-3.0-or-later
#include "fuzz/targets.h"
#include "support/testdir.h"

#include <random>

using namespace cairn;
using namespace cairn::test;

/// The fuzz targets on seeded input, in every build. A failure is a crash, a sanitizer's report or an exception.
class MutationsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void everyParserSurvivesEverySeedAndItsMutations()
    {
        std::size_t seeds = 0;
        for (const char* folder : {"tests/fixtures/files", "tests/fixtures/frameworks", "tests/fixtures/logs",
                                   "tests/fixtures/pack-v1", "tests/fixtures/pack-v2", "tests/fuzz/seeds"}) {
            for (const TreeEntry& file : must(listTree(realFileSystem(), sourcePath(folder)))) {
                if (file.info.type != FileType::File || file.info.size == 0)
                    continue;
                ++seeds;
                std::string bytes = contentsOf(file.path).substr(0, 20 * KiB);
                std::minstd_rand random(bytes.size());
                for (int round = 0; round < 8; ++round) {
                    for (const FuzzTarget& target : fuzzTargets())
                        QVERIFY_THROWS_NO_EXCEPTION(target.run(bytes));
                    bytes[random() % bytes.size()] = static_cast<char>(random());
                    bytes.insert(random() % bytes.size(), bytes.substr(random() % bytes.size(), random() % 4));
                }
            }
        }
        QVERIFY(seeds > 30);
    }
};

QTEST_APPLESS_MAIN(MutationsTest)
#include "tst_mutations.moc"
