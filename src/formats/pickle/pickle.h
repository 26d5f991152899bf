// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/contents.h"

#include <deque>

namespace cairn {
class Allowance;
}

namespace cairn::pickle {

enum class Kind : std::uint8_t {
    None,
    Bool,
    Int,
    Float,
    BigInt,
    Text,
    Bytes, ///< the index is of a blob; a BigInt is little-endian two's complement
    Tuple,
    List,
    Dict,
    Set,
    FrozenSet,  ///< the index is of a sequence; a Dict alternates keys and values
    Global,     ///< the index is of a blob that reads "module.name"
    Persistent, ///< the index is of a sequence that holds the id
    Object,
};

/// A number, or a reference into its Pickle. Copies of a reference name the same thing, as in Python.
struct Value {
    Kind kind = Kind::None;
    std::int64_t bits = 0;
};

/// Which of Python's types a value of the kind Bytes has.
enum class Spelling : std::uint8_t { Plain, ByteArray, Python2String };

/// Text or bytes. Large ones stay in the source.
struct Blob {
    std::string data;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
    Spelling spelling = Spelling::Plain;

    bool isLoaded() const { return data.size() == length; }
};

/// The record of a call that Python would have made, and of what it would have done to the result.
struct Object {
    bool called = false; ///< made by calling, not by `__new__`
    Value callable;
    Value arguments;
    Value keywords;
    Value state;
    std::vector<Value> appended;
    std::vector<Value> assigned; ///< alternating keys and values
};

/// A pickle as an inert graph, which may have cycles. Nothing that it names is imported or run.
/// The accessors answer with nothing when a value is of another kind.
struct Pickle {
    SourcePtr source;
    std::uint64_t end = 0; ///< the offset after its last opcode
    int protocol = 0;
    Value root;
    std::deque<Blob> blobs;
    std::deque<std::vector<Value>> sequences;
    std::deque<Object> objects;
    std::vector<Value> persistentIds;
    std::map<std::string, ImportUse> imports;
    std::map<std::string, std::string> globalLines; ///< for each global, its module and name as stored, a line each
    mutable std::map<std::int64_t, SourcePtr> openedBlobs; ///< by bytes(), so that a shared one is decoded once

    static std::optional<std::int64_t> integer(Value value);
    static std::optional<double> number(Value value);
    /// Of Text or Bytes that is loaded.
    std::optional<std::string_view> text(Value value) const;
    std::string_view global(Value value) const;
    /// Of a tuple, list or set, or of a `torch.Size`.
    std::span<const Value> items(Value value) const;
    /// The alternating keys and values of a dict, or of an object that was filled like one.
    std::span<const Value> entries(Value value) const;
    /// The entry with that key, or else the object's attribute of that name; None if there is neither.
    Value get(Value value, std::string_view key) const;
    /// How many entries get() may have to pass.
    std::size_t searchLength(Value value) const;
    const Object* object(Value value) const;
    /// The name of the global that made an object.
    std::string_view maker(Value value) const;
    std::span<const Value> arguments(Value value) const;
    std::optional<Shape> shape(Value value) const;
    /// The contents of `bytes` or `bytearray`, in any of the forms that the protocols give them. Null for the rest.
    Result<SourcePtr> bytes(Value value, Allowance& allowance, const Task& task) const;
};

/// Reads the pickle that starts at `offset`, in any protocol from 0 to 5.
Result<Pickle> readPickle(const SourcePtr& source, std::uint64_t offset, Allowance& allowance, const Task& task);

} // namespace cairn::pickle
