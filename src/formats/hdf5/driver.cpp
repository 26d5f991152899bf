// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/hdf5/driver.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace cairn::hdf5 {
namespace {

struct ServedFile {
    H5FD_t base{}; ///< first, as libhdf5 requires
    haddr_t size = 0;
    haddr_t claimedSize = 0;
};

std::uint64_t nextSize = 0; ///< of the file that may be opened next; 0 if none may

template <typename Byte, typename Transfer>
void transferAll(Byte* bytes, std::size_t length, Transfer transfer)
{
    while (length > 0) {
        const ssize_t count = transfer(STDIN_FILENO, bytes, length);
        if (count <= 0)
            ::_exit(0);
        bytes += count;
        length -= count;
    }
}

herr_t readServed(H5FD_t* file, H5FD_mem_t, hid_t, haddr_t offset, std::size_t length, void* out)
{
    const haddr_t size = reinterpret_cast<ServedFile*>(file)->size;
    const Range range{offset, std::min<std::uint64_t>(length, size - std::min(offset, size))};
    std::memset(out, 0, length); // libhdf5 looks past the end for its signature
    if (range.length == 0)
        return 0;
    send(Say::Want, {reinterpret_cast<const char*>(&range), sizeof range});
    const std::string bytes = receive();
    bytes.copy(static_cast<char*>(out), length);
    return bytes.size() == range.length ? 0 : -1;
}

hid_t registerDriver()
{
    H5FD_class_t driver{};
#if H5_VERSION_GE(1, 14, 0)
    driver.version = H5FD_CLASS_VERSION;
    driver.value = 511; // the range for drivers that are not registered with the HDF Group
#endif
    driver.name = "cairn";
    driver.maxaddr = haddr_t(1) << 62;
    driver.fc_degree = H5F_CLOSE_STRONG;
    driver.open = [](const char*, unsigned, hid_t, haddr_t) {
        return nextSize == 0 ? nullptr : &(new ServedFile{.size = std::exchange(nextSize, 0)})->base;
    };
    driver.close = [](H5FD_t* file) {
        delete reinterpret_cast<ServedFile*>(file);
        return herr_t(0);
    };
    driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) {
        return reinterpret_cast<const ServedFile*>(file)->claimedSize;
    };
    driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) {
        reinterpret_cast<ServedFile*>(file)->claimedSize = end;
        return herr_t(0);
    };
    driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) { return reinterpret_cast<const ServedFile*>(file)->size; };
    driver.read = readServed;
    driver.write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, std::size_t, const void*) { return herr_t(-1); };
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_driver(access, H5FDregister(&driver), nullptr);
    return access;
}

} // namespace

void send(Say kind, std::string_view bytes)
{
    const Header header{kind, bytes.size()};
    transferAll(reinterpret_cast<const char*>(&header), sizeof header, ::write);
    transferAll(bytes.data(), bytes.size(), ::write);
}

std::string receive()
{
    Header header;
    transferAll(reinterpret_cast<char*>(&header), sizeof header, ::read);
    std::string bytes(header.length, '\0');
    transferAll(bytes.data(), bytes.size(), ::read);
    return bytes;
}

hid_t openServedFile(std::uint64_t size)
{
    static const hid_t access = registerDriver();
    nextSize = size;
    return H5Fopen("served", H5F_ACC_RDONLY, access);
}

} // namespace cairn::hdf5
