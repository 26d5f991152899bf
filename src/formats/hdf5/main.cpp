// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/hdf5/driver.h"

#include <nlohmann/json.hpp>

#include <sys/resource.h>
#include <sys/time.h>

#include <vector>

namespace cairn::hdf5 {
namespace {

using Json = nlohmann::json;
using Sizes = std::vector<hsize_t>;

constexpr std::size_t longestText = 1024;

/// Throws what libhdf5 said, if a call failed. The innermost message has the cause.
template <typename T>
T checked(T result)
{
    if (result >= 0)
        return result;
    std::string cause;
    const auto note = [](unsigned, const H5E_error2_t* error, void* text) {
        std::string& said = *static_cast<std::string*>(text);
        const std::string_view line = error->desc ? error->desc : "";
        said = said.empty() || line.starts_with("required filter") ? line : said;
        return herr_t(0);
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note, &cause);
    throw std::runtime_error(cause);
}

class Handle {
public:
    explicit Handle(hid_t id)
        : m_id(checked(id))
    {
    }
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle() { H5Idec_ref(m_id); }

    operator hid_t() const { return m_id; }

private:
    hid_t m_id;
};

/// A number or a short text; null for anything else.
Json attributeOf(hid_t object, const char* name)
{
    if (H5Aexists(object, name) <= 0)
        return {};
    const Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
    const Handle type(H5Aget_type(attribute));
    if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1)
        return {};
    if (std::int64_t whole = 0; H5Tget_class(type) == H5T_INTEGER && H5Aread(attribute, H5T_NATIVE_INT64, &whole) >= 0)
        return whole;
    if (double number = 0; H5Tget_class(type) == H5T_FLOAT && H5Aread(attribute, H5T_NATIVE_DOUBLE, &number) >= 0)
        return number;
    if (H5Tget_class(type) != H5T_STRING || H5Tget_size(type) > longestText)
        return {};
    std::string text(longestText + 1, '\0');
    if (H5Tis_variable_str(type) > 0) {
        char* held = nullptr;
        checked(H5Aread(attribute, type, static_cast<void*>(&held)));
        text = held ? held : "";
        H5free_memory(held);
    } else {
        checked(H5Aread(attribute, type, text.data()));
        text.resize(text.find('\0'));
    }
    return text.size() > longestText ? Json() : Json(text);
}

std::string floatName(hid_t type)
{
    const std::size_t bits = 8 * H5Tget_size(type);
    const std::size_t bias = H5Tget_ebias(type);
    if (bits == 16 && bias == 127)
        return "bfloat16";
    const bool isStandard = (bits == 16 && bias == 15) || (bits == 32 && bias == 127) || (bits == 64 && bias == 1023);
    return isStandard ? "float" + std::to_string(bits) : "";
}

/// Adds PyTorch's name for the type, if it has one. Booleans and complex numbers are as h5py stores them.
void describeType(hid_t dataset, hid_t type, Json& entry)
{
    const std::string bits = std::to_string(8 * H5Tget_size(type));
    const H5T_class_t kind = H5Tget_class(type);
    std::string name;
    if (kind == H5T_INTEGER) {
        name = (H5Tget_sign(type) == H5T_SGN_NONE ? "uint" : "int") + bits;
    } else if (kind == H5T_FLOAT) {
        name = floatName(type);
    } else if (kind == H5T_ENUM && bits == "8") {
        name = H5Tget_member_index(type, "TRUE") >= 0 ? "bool" : "int8";
    } else if (kind == H5T_COMPOUND && H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, "r") == 0) {
        const Handle real(H5Tget_member_type(type, 0));
        if (H5Tget_class(real) == H5T_FLOAT && H5Tget_member_offset(type, 1) * 2 == H5Tget_size(type))
            name = "complex" + bits;
    } else if (const Json stated = attributeOf(dataset, "dtype"); kind == H5T_OPAQUE && stated.is_string()) {
        name = stated.get<std::string>(); // Keras's way with bfloat16
    }
    entry["dtype"] = name;
    entry["width"] = H5Tget_size(type);
    entry["big"] = H5Tget_order(type) == H5T_ORDER_BE;
}

void describeDataset(hid_t dataset, Json& entry)
{
    const Handle creation(H5Dget_create_plist(dataset));
    const H5D_layout_t layout = H5Pget_layout(creation);
    if (layout == H5D_VIRTUAL || H5Pget_external_count(creation) > 0) {
        entry["external"] = true;
        return;
    }
    const Handle space(H5Dget_space(dataset));
    if (H5Sget_simple_extent_type(space) == H5S_NULL)
        return;
    Sizes shape(checked(H5Sget_simple_extent_ndims(space)));
    checked(H5Sget_simple_extent_dims(space, shape.data(), nullptr));
    entry["shape"] = shape;
    describeType(dataset, Handle(H5Dget_type(dataset)), entry);
    if (layout == H5D_CHUNKED) {
        checked(H5Pget_chunk(creation, int(shape.size()), shape.data()));
        entry["chunk"] = shape;
    } else if (layout == H5D_CONTIGUOUS && H5Dget_storage_size(dataset) > 0) {
        entry["offset"] = H5Dget_offset(dataset);
    }
}

Json listFile(hid_t file)
{
    using Links = std::vector<std::pair<std::string, H5L_type_t>>;
    Links links;
    const auto addLink = [](hid_t, const char* name, const H5L_info_t* link, void* found) {
        static_cast<Links*>(found)->emplace_back(name, link->type);
        return herr_t(0);
    };
    checked(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, addLink, &links)); // it enters each group once, by hard links
    Json listing{{"datasets", Json::array()}, {"values", Json::object()}};
    for (const auto& [name, type] : links) {
        Json entry{{"name", name}};
        if (type == H5L_TYPE_HARD) {
            const Handle object(H5Oopen(file, name.c_str(), H5P_DEFAULT));
            if (H5Iget_type(object) == H5I_DATASET)
                describeDataset(object, entry);
        } else if (type != H5L_TYPE_SOFT) {
            entry["external"] = true;
        }
        if (entry.size() > 1)
            listing["datasets"].push_back(std::move(entry));
    }

    std::vector<std::string> names;
    const auto addName = [](hid_t, const char* name, const H5A_info_t*, void* found) {
        static_cast<std::vector<std::string>*>(found)->emplace_back(name);
        return herr_t(0);
    };
    checked(H5Aiterate2(file, H5_INDEX_NAME, H5_ITER_INC, nullptr, addName, &names));
    for (const std::string& name : names) {
        if (Json value = attributeOf(file, name.c_str()); !value.is_null())
            listing["values"][name] = std::move(value);
    }
    return listing;
}

std::string readBox(hid_t file, const Json& request)
{
    const Handle dataset(H5Dopen2(file, request["name"].get<std::string>().c_str(), H5P_DEFAULT));
    Json entry;
    describeDataset(dataset, entry);
    const auto origin = request["origin"].get<Sizes>();
    const auto shape = request["shape"].get<Sizes>();
    if (entry.contains("external") || entry["shape"].size() != shape.size())
        throw std::runtime_error("it changed while it was read");
    const Handle type(H5Dget_type(dataset));
    const Handle space(H5Dget_space(dataset));
    const Handle box(H5Screate_simple(int(shape.size()), shape.data(), nullptr));
    if (!shape.empty())
        checked(H5Sselect_hyperslab(space, H5S_SELECT_SET, origin.data(), nullptr, shape.data(), nullptr));
    std::string values(checked(H5Sget_simple_extent_npoints(box)) * H5Tget_size(type), '\0');
    checked(H5Dread(dataset, type, box, space, H5P_DEFAULT, values.data()));
    return values;
}

std::string answer(const Json& request)
{
    const Handle file(openServedFile(request["size"].get<std::uint64_t>()));
    if (request.contains("name"))
        return readBox(file, request);
    std::string listing;
    Json::to_cbor(listFile(file), listing);
    return listing;
}

/// The signal ends the process.
void limitProcessorTime(std::uint64_t fileSize)
{
    constexpr std::uint64_t bytesPerSecond = std::uint64_t(10) << 20;
    const itimerval limit{{}, {time_t(5 + fileSize / bytesPerSecond), 0}};
    ::setitimer(ITIMER_PROF, &limit, nullptr);
}

[[noreturn]] void serve()
{
    constexpr rlim_t mostMemory = rlim_t(2) << 30;
    const rlimit memory{mostMemory, mostMemory};
    const rlimit none{0, 0};
    ::setrlimit(RLIMIT_AS, &memory);
    ::setrlimit(RLIMIT_CORE, &none);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    H5PLset_loading_state(0); // a file may name a filter, but gets no plugin loaded
    for (;;) {
        try {
            const Json request = Json::from_cbor(receive());
            limitProcessorTime(request["size"].get<std::uint64_t>());
            send(Say::Answer, answer(request));
        } catch (const std::exception& error) {
            send(Say::Failed, error.what());
        }
    }
}

} // namespace
} // namespace cairn::hdf5

int main()
{
    cairn::hdf5::serve();
}
