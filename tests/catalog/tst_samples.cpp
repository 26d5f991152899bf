// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "support/testdir.h"

using namespace cairn;
using namespace cairn::test;

class SamplesTest : public QObject {
    Q_OBJECT

    TestService m_service;
    Task m_task;

    static void writeSaves(const TestDir& dir)
    {
        for (const int step : {10, 20})
            dir.write(fmt::format("step_{}.pt", step), trainedWeights(step));
    }

    SampleList samplesOf(const TestDir& dir) { return must(m_service.ask(SamplesRequest{dir.path()}, m_task)); }

    /// "tag@step", with a star if it has a checkpoint.
    static std::string listed(const SampleList& list)
    {
        std::vector<std::string> names;
        for (const Sample& sample : list.samples)
            names.push_back(
                fmt::format("{}@{}{}", sample.tag, sample.step.value_or(-1), sample.checkpoint.empty() ? "" : "*"));
        return join(names, " ");
    }

    static std::string bytesOf(const Sample& sample)
    {
        return contentsOf(sample.file).substr(sample.offset, sample.bytes);
    }

private Q_SLOTS:
    void namesGiveTheStepAndTheTag_data()
    {
        QTest::addColumn<QStringList>("files");
        QTest::addColumn<QString>("expected");
        QTest::newRow("a labelled step") << QStringList{"samples/step_10_cat.png", "samples/step_15_cat.png"}
                                         << "samples/cat@10* samples/cat@15";
        QTest::newRow("a folder for each step")
            << QStringList{"samples/10/0.png", "samples/10/1.png", "samples/20/0.png"}
            << "samples/0@10* samples/0@20* samples/1@10*";
        QTest::newRow("a time, a step and a prompt")
            << QStringList{"samples/1700000000001__000000010_0.jpg", "samples/1700000000002__000000010_1.jpg",
                           "samples/1700000000003__000000020_0.jpg"}
            << "samples/0@10* samples/0@20* samples/1@10*";
        QTest::newRow("other counters") << QStringList{"images/recon_gs-000010_e-000001_b-000004.png",
                                                       "images/recon_gs-000020_e-000002_b-000008.png"}
                                        << "images/recon_b@10* images/recon_b@20*";
        QTest::newRow("beside the saves") << QStringList{"fakes000010.png", "reals.png", "results.png"} << "fakes@10*";
        QTest::newRow("an epoch") << QStringList{"samples/epoch_2.wav"} << "samples@20*";
        QTest::newRow("counted from 0") << QStringList{"samples/iter9.txt"} << "samples@10*";
        QTest::newRow("an image and its caption")
            << QStringList{"samples/step10.png", "samples/step10.txt"} << "samples@10* samples.txt@10*";
        QTest::newRow("only the first samples")
            << QStringList{"samples/1700000000001__000000000_0.jpg", "samples/1700000000002__000000000_1.jpg"}
            << "samples/0@0 samples/1@0";
        QTest::newRow("a new seed each time")
            << QStringList{"samples/step10_prompt0_seed7.png", "samples/step10_prompt1_seed8.png",
                           "samples/step20_prompt0_seed9.png"}
            << "samples/prompt0_seed@10* samples/prompt0_seed@20* samples/prompt1_seed@10*";
        QTest::newRow("no samples") << QStringList{"data/samples/step_10.png", "photos/10.png", "notes_step_10.txt",
                                                   "samples/seed_10.png"}
                                    << "";
    }

    void namesGiveTheStepAndTheTag()
    {
        QFETCH(QStringList, files);
        QFETCH(QString, expected);
        const TestDir dir;
        writeSaves(dir);
        dir.write("log.csv", "step,epoch,loss\n10,1,2\n20,2,1\n");
        for (const QString& file : files)
            dir.write(file.toStdString(), "x");
        QCOMPARE(listed(samplesOf(dir)), expected.toStdString());
    }

    void eventFilesHaveImagesTextsAndSounds()
    {
        const TestDir dir;
        writeSaves(dir);
        dir.copy("tests/fixtures/media/tensorboard", ".");
        const SampleList list = samplesOf(dir);
        QCOMPARE(listed(list), "faces/a@10* faces/a@20* speech@10* speech@20* story@10* story@20*");
        QVERIFY(bytesOf(list.samples[0]).starts_with("\x89PNG"));
        QCOMPARE(list.samples[2].kind, SampleKind::Audio);
        QCOMPARE(bytesOf(list.samples[5]), "<b>Once</b> upon step 20");

        const std::string events = contentsOf(list.samples[0].file);
        dir.write(nameOf(list.samples[0].file), events.substr(0, list.samples[1].offset + 5));
        QCOMPARE(listed(samplesOf(dir)), "faces/a@10* speech@10* story@10*");
        dir.write(nameOf(list.samples[0].file), events + std::string(40, 'x'));
        QCOMPARE(samplesOf(dir).samples.size(), 6U);
        VERIFY_CONTAINS(samplesOf(dir).problems.at(0).cause, "is damaged");
    }

    void wandbMediaGoByTheTrainersOwnStep()
    {
        const TestDir dir;
        writeSaves(dir);
        dir.copy("tests/fixtures/media/wandb", ".");
        const SampleList list = samplesOf(dir);
        QCOMPARE(listed(list),
                 "answers@10* answers@20* val/faces@10* val/faces@20* val/faces (2)@10* val/faces (2)@20*");
        QCOMPARE(list.samples[0].kind, SampleKind::Table);
        const std::string log = contentsOf(dir / "wandb/offline-run-20260101_000000-media/run-media.wandb");
        for (const std::size_t first : {2, 3}) // a list keeps its order
            QCOMPARE_LT(log.rfind(nameOf(list.samples[first].file)), log.rfind(nameOf(list.samples[first + 2].file)));
    }

    void savesThatAreOnlyNumberedGetTheSamplesOfThatEpoch()
    {
        const TestDir dir;
        for (const int number : {1, 2}) {
            dir.write(fmt::format("checkpoint/my-00000{}.safetensors", number), trainedWeights(number));
            dir.write(fmt::format("sample/my_e00000{0}_00_2024010112100{0}_42.png", number), "x");
        }
        const SampleList list = must(m_service.ask(SamplesRequest{dir / "checkpoint"}, m_task));
        QCOMPARE(listed(list), "sample/my_00_42@1* sample/my_00_42@2*");
    }

    void aRunInsideAnotherKeepsItsSamples()
    {
        const TestDir dir;
        dir.writeRun(".", {2, 1});
        dir.writeRun("inner", {2, 1});
        dir.write("inner/samples/step_1.png", "x");
        QCOMPARE(listed(samplesOf(dir)), "");
    }

    void thinningKeepsSpikesGapsAndEnds()
    {
        Series series;
        for (int step = 0; step < 10'000; ++step)
            series.push_back({double(step), 1});
        series[1234].value = 9;
        series[7000].value = NAN;
        const Series few = thinned(series, 100);
        QCOMPARE_LE(few.size(), 110U);
        QCOMPARE(valueAt(few, 1234).value_or(0), 9.0);
        QVERIFY(std::isnan(valueAt(few, 7000).value_or(0)));
        QCOMPARE(few.back().step, 9999.0);
    }
};

QTEST_APPLESS_MAIN(SamplesTest)
#include "tst_samples.moc"
