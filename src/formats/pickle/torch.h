// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/pickle/pickle.h"

#include <set>

namespace cairn::pickle {

/// What a persistent id says of a storage.
struct StorageId {
    std::string key;
    DType dtype = DType::UInt8;
    std::string_view quantizedType;
    std::uint64_t bytes = 0;
    std::uint64_t viewOffset = 0; ///< in bytes; very old files have views of storages
};

Result<StorageId> parseStorageId(const Pickle& pickle, Value id);

/// For a global such as "torch.FloatStorage".
std::optional<DType> dtypeOfStorage(std::string_view storageClass);

/// The class in the module `torch`; empty for the dtypes that came after such classes were given up.
std::string_view storageClassOf(DType dtype);

struct Storage {
    SourcePtr source;
    std::uint64_t position = 0;
    bool bigEndian = false;
};

/// What the file around a pickle provides. Any of it may be left empty.
struct Container {
    std::function<Result<Storage>(const StorageId&)> storage;
    /// In the tar format a persistent id is the number of a whole tensor.
    std::function<Result<Tensor>(std::int64_t key)> tensorByKey;
    /// Opens the bytes of a storage that was pickled by itself, which are a whole legacy torch file.
    std::function<Result<Contents>(const SourcePtr&)> nestedFile;
    /// The parameters and buffers that a TorchScript class declares.
    std::function<Result<std::set<std::string>>(std::string_view className)> scriptTensors;
};

/// The tensor that `value` stands for, if it is a call of one of PyTorch's builders, or a bare storage.
Result<std::optional<Tensor>> torchTensor(const Pickle& pickle, Value value, const std::string& name,
                                          const Container& container, Allowance& allowance, const Task& task);

} // namespace cairn::pickle
