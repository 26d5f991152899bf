// SPDX-License-Identifier: GPL-3.0-or-later
#include "support/torchfile.h"

#include "base/json.h"
#include "formats/zipwriter.h"
#include "support/testdir.h"

#include <bit>

namespace cairn::test {
namespace {

template <typename T>
std::string bytesOfValue(T value)
{
    const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
    return {bytes.begin(), bytes.end()};
}

class Pickler {
public:
    std::string encode(const Json& value)
    {
        if (value.is_object()) {
            std::string code = "}(";
            for (const auto& item : value.items())
                code += text(item.key()) + encode(item.value());
            return code + 'u';
        }
        if (value.is_array())
            return tensor(value);
        if (value.is_string())
            return text(value.get<std::string>());
        if (value.is_boolean())
            return value.get<bool>() ? "\x88" : "\x89";
        if (value.is_number_integer())
            return integer(value.get<std::size_t>());
        if (value.is_null())
            return "N";
        const std::string little = bytesOfValue(value.get<double>());
        return 'G' + std::string(little.rbegin(), little.rend());
    }

    std::vector<std::string> storages;

private:
    static std::string text(const std::string& words)
    {
        return 'X' + bytesOfValue(std::uint32_t(words.size())) + words;
    }
    static std::string integer(std::size_t number) { return 'J' + bytesOfValue(std::int32_t(number)); }

    std::string tensor(const Json& numbers)
    {
        const std::string storage = '(' + text("storage") + "ctorch\nFloatStorage\n"
                                    + text(std::to_string(storages.size())) + text("cpu") + integer(numbers.size())
                                    + "tQ";
        std::string& data = storages.emplace_back();
        for (const Json& number : numbers)
            data += bytesOfValue(number.get<float>());
        return "ctorch._utils\n_rebuild_tensor_v2\n(" + storage + integer(0) + '(' + integer(numbers.size()) + "t("
               + integer(1) + "t\x89" + "ccollections\nOrderedDict\n)RtR";
    }
};

} // namespace

std::string torchFile(std::string_view json)
{
    Pickler pickler;
    const std::string pickle = "\x80\x02" + pickler.encode(must(parseJson(json, "the test's value"))) + '.';
    StringSink sink;
    Task task;
    ZipWriter zip(sink, task);
    must(zip.add("archive/data.pkl", *memorySource(pickle)));
    for (std::size_t i = 0; i < pickler.storages.size(); ++i)
        must(zip.add(fmt::format("archive/data/{}", i), *memorySource(pickler.storages[i])));
    must(zip.add("archive/version", *memorySource("3\n")));
    must(zip.finish());
    return sink.bytes;
}

std::string epochFile(int epoch, int body, std::string_view more)
{
    return torchFile(
        fmt::format(R"({{"epoch": {0}, "model_state_dict": {{"body.weight": {1}, "head.weight": [{0}, 1]}}{2}}})",
                    epoch, Json(std::vector<int>(300, body)).dump(), more));
}

} // namespace cairn::test
