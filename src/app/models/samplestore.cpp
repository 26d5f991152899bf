// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/samplestore.h"

#include "app/models/translate.h"
#include "app/strings.h"
#include "base/encoding.h"
#include "base/json.h"

#include <QBuffer>
#include <QDesktopServices>
#include <QDir>
#include <QImageReader>
#include <QPointer>
#include <QTemporaryFile>
#include <QUrl>

#include <bit>

namespace cairn::app {
namespace {

constexpr std::uint64_t largestImageFile = 64 * MiB;
constexpr std::int64_t mostPixels = 32'000'000;
constexpr std::uint64_t largestTable = 4 * MiB;
constexpr std::uint64_t longestText = 32 * KiB;

Result<> streamSample(Client& client, const Sample& sample, std::uint64_t length, Task& task,
                      const std::function<Result<>(Block)>& receiver)
{
    CAIRN_TRY(client.ask(ContentsRequest{sample.file, sample.offset, length}, task, receiver));
    return {};
}

DecodedSample decodeImage(const std::string& bytes, int side)
{
    QByteArray data = QByteArray::fromRawData(bytes.data(), qsizetype(bytes.size()));
    QBuffer buffer(&data);
    QImageReader reader(&buffer);
    const QSize size = reader.size();
    const bool isRaster = isOneOf(reader.format().toStdString(), {"png", "jpeg", "gif", "bmp", "webp"});
    if (!isRaster)
        return {.problem = bytes.empty() ? tr("The file is empty.") : tr("It is not an image that Qt can read here.")};
    if (std::int64_t(size.width()) * size.height() > mostPixels)
        return {.problem = tr("Too large to show: %1 × %2 pixels.").arg(size.width()).arg(size.height())};
    QImage image = reader.read();
    if (image.isNull())
        return {.problem = tr("The image is damaged or cut off.")};
    if (std::max(image.width(), image.height()) > side)
        image = image.scaled(image.size().scaled(side, side, Qt::KeepAspectRatio).expandedTo({1, 1}),
                             Qt::IgnoreAspectRatio, Qt::SmoothTransformation);
    return {image.convertToFormat(QImage::Format_ARGB32_Premultiplied), size};
}

/// W&B's tables have `columns`, and rows in `data`.
Result<std::string> textOfTable(const std::string& bytes, const Path& file)
{
    const Json table = CAIRN_TRY(parseJson(bytes, file));
    const Json& columns = member(table, "columns");
    const auto plain = [](const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); };
    std::string text;
    for (const Json& row : member(table, "data")) {
        for (std::size_t i = 0; row.is_array() && columns.is_array() && i < std::min(row.size(), columns.size())
                                && text.size() < longestText;
             ++i)
            text += plain(columns[i]) + ": " + plain(row[i]) + '\n';
        text += text.size() < longestText ? "\n" : "";
    }
    return text;
}

Result<DecodedSample> decodeSample(Client& client, const Sample& sample, int side, Task& task)
{
    const bool isText = sample.kind == SampleKind::Text;
    if (!isText && sample.bytes > (sample.kind == SampleKind::Image ? largestImageFile : largestTable))
        return DecodedSample{.problem = tr("Too large to show: %1.").arg(shown(formatBytes(sample.bytes)))};
    std::string bytes;
    CAIRN_TRY(streamSample(client, sample, isText ? std::min(sample.bytes, longestText) : sample.bytes, task,
                           [&](const Block& block) {
                               bytes.append(block.bytes.data(), block.bytes.size());
                               return Result<>();
                           }));
    if (sample.kind == SampleKind::Image)
        return decodeImage(bytes, side);
    const std::string text = CAIRN_TRY(isText ? decodeText(bytes, sample.file) : textOfTable(bytes, sample.file));
    const std::string start = replaceAll(replaceAll(text.substr(0, longestText), "\r\n", "\n"), "\t", "    ");
    QStringList lines;
    for (const std::string_view line : split(start, '\n'))
        lines << shown(line);
    if (isText ? sample.bytes > longestText : text.size() >= longestText)
        lines << tr("… and more; this is its first %1.").arg(shown(formatBytes(longestText)));
    return DecodedSample{.text = lines.join('\n').trimmed()};
}

} // namespace

SampleStore::SampleStore(Session& session)
    : m_session(session)
    , m_cache(256 * MiB)
{
}

const DecodedSample* SampleStore::get(const Sample& sample, int side)
{
    constexpr std::size_t mostWishes = 400; // older ones have long scrolled out of view
    side = sample.kind == SampleKind::Image ? std::min(int(std::bit_ceil(unsigned(side))), largestSide) : 0;
    const QString key = QString::fromLatin1(
        fmt::format("{} {} {} {} {}", side, sample.offset, sample.bytes, sample.modified, sample.file.native())
            .c_str());
    if (const DecodedSample* known = m_cache.object(key))
        return known;
    std::erase_if(m_wishes, [&](const Wish& wish) { return wish.key == key; });
    if (!m_underWay.contains(key))
        m_wishes.push_front({key, sample, side});
    m_wishes.resize(std::min(m_wishes.size(), mostWishes));
    startNext();
    return nullptr;
}

void SampleStore::startNext()
{
    constexpr std::size_t mostAtOnce = 2;
    if (m_wishes.empty() || m_underWay.size() >= mostAtOnce)
        return;
    const Wish wish = std::move(m_wishes.front());
    m_wishes.pop_front();
    m_underWay.insert(wish.key);
    m_session.jobs().start(
        JobKind::Background,
        [&client = m_session.client(), wish](Job& job) {
            return decodeSample(client, wish.sample, wish.side, job.task);
        },
        [store = QPointer(this), key = wish.key](const Result<DecodedSample>& result) {
            if (!store)
                return;
            auto* sample = new DecodedSample(result ? *result : DecodedSample{.problem = shown(result.error().cause)});
            store->m_cache.insert(key, sample, sample->image.sizeInBytes() + 2 * sample->text.size() + qsizetype(KiB));
            store->m_underWay.erase(key);
            store->startNext();
            Q_EMIT store->decoded();
        });
}

void SampleStore::openOutside(const Sample& sample)
{
    using Copy = std::shared_ptr<QTemporaryFile>;
    const auto copy = [&client = m_session.client(), sample](Job& job) -> Result<Copy> {
        auto file = std::make_shared<QTemporaryFile>(QDir::temp().filePath("cairn-XXXXXX." + shown(sample.extension)));
        const auto unwritable = [&] {
            return fail(ErrorKind::Unreadable, toPath(QDir::tempPath()), "{}", file->errorString().toStdString());
        };
        if (!file->open())
            return unwritable();
        CAIRN_TRY(streamSample(client, sample, sample.bytes, job.task, [&](const Block& block) -> Result<> {
            if (file->write(block.bytes.data(), std::ssize(block.bytes)) != std::ssize(block.bytes) || !file->flush())
                return unwritable();
            return {};
        }));
        file->close();
        return file;
    };
    m_session.jobs().start(JobKind::Reading, copy, [store = QPointer(this)](const Result<Copy>& file) {
        if (!store)
            return;
        if (!file)
            return store->m_session.report(file.error());
        store->m_copies.push_back(*file);
        if (!QDesktopServices::openUrl(QUrl::fromLocalFile((*file)->fileName())))
            Q_EMIT store->m_session.noticed({Tone::Bad, tr("This desktop has no program to open it with.")});
    });
}

} // namespace cairn::app
