// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/dtype.h"
#include "api/values/finding.h"
#include "api/values/scalar.h"
#include "api/values/weights.h"
#include "base/bytesource.h"
#include "formats/roles.h"

#include <map>

namespace cairn {

inline constexpr std::size_t maxTensors = 4'000'000;
inline constexpr std::size_t maxValues = 1'000'000; ///< further ones are left out
inline constexpr std::size_t maxRank = 64;
inline constexpr std::uint64_t maxHeaderBytes = 512 * MiB;

/// A box of a tensor's elements, and where they are stored.
struct TensorPiece {
    SourcePtr source;
    std::uint64_t offset = 0; ///< of the first element, in bytes
    Shape shape;
    Shape strides;              ///< in elements; may be 0 or overlap
    Shape origin;               ///< of the box within the tensor; empty for all zeros
    std::uint64_t position = 0; ///< ascends through the file, so sorting by it gives the order to read in
    bool bigEndian = false;
};

enum class TensorKind : std::uint8_t {
    Dense,       ///< its pieces cover it
    Encoded,     ///< sparse, quantized, or of a type that the engine lacks: its parts hold the data
    Placeholder, ///< a shape with no data, from PyTorch's meta device
};

struct Tensor {
    std::string name;
    TensorKind kind = TensorKind::Dense;
    DType dtype = DType::Float32;
    bool negated = false; ///< the stored elements stand for their negatives
    bool conjugated = false;
    std::optional<Role> knownRole; ///< where the rest of its save says more than its name
    Shape shape;
    std::vector<TensorPiece> pieces;
    std::vector<Tensor> parts;
    std::string encodedType; ///< such as "qint8": names the type in place of `dtype`
    std::string encoding;    ///< what else decides the values, such as a scale

    std::string_view typeName() const { return encodedType.empty() ? nameOf(dtype) : encodedType; }
    Role role() const { return knownRole ? *knownRole : roleOfTensor(name, shape.size()); }
    std::uint64_t elements() const;
    std::uint64_t bytes() const;
    std::uint64_t position() const;
};

/// How a pickle uses a class or function. A later one in this order includes the earlier.
enum class ImportUse : std::uint8_t { Named, Instantiated, Called };

/// Whose conventions the names and axes of the tensors follow.
enum class Framework : std::uint8_t { Torch, Hdf5, Keras, Jax, TensorFlow, Onnx };

/// Something that a sound file's user should know.
struct Remark {
    Path path;
    FindingCode code = FindingCode::External;
    std::string text;
    bool warns = false; ///< part of it could not be checked
};

/// What a file or a set of files holds. Tensor data stays on disk, behind sources that one thread may use at a time.
struct Contents {
    std::string format;
    std::vector<Tensor> tensors;
    std::vector<StoredValue> values;
    /// By "module.name", for each file that is a pickle.
    std::map<Path, std::map<std::string, ImportUse>> imports;
    /// Sources with a checksum, to verify() after reading.
    std::vector<SourcePtr> checked;
    /// The files of a set that could not be opened.
    std::vector<Error> problems;
    std::vector<Remark> remarks;
    Framework framework = Framework::Torch;
    bool isModel = false; ///< its format holds nothing else

    Path base;                      ///< of an incremental file, once its tensors have been added
    std::uint64_t nextPosition = 0; ///< absorb() keeps each file's tensors together in reading order

    /// Whether each layer is a container of its own, as in `Dense_0/kernel`.
    bool nestsItsLayers() const
    {
        return framework == Framework::Keras || framework == Framework::Jax || framework == Framework::TensorFlow;
    }

    void addValue(std::string name, Scalar value);
    const Scalar* value(std::string_view name) const;
    /// Takes in all of `other`, with `prefix/` before each name.
    void absorb(Contents other, std::string_view prefix);
};

/// `outer/inner`, or whichever of them is not empty.
std::string joinName(std::string_view outer, std::string_view inner);

/// The product of `shape`. Null if a size is negative, the rank is past the limit, or the bytes could overflow.
std::optional<std::uint64_t> checkedElements(const Shape& shape);
/// For a shape that checkedElements() accepts.
Shape rowMajorStrides(const Shape& shape);

/// A dense tensor of one piece, checked to lie inside its source. No strides means row-major.
Result<Tensor> denseTensor(std::string name, DType dtype, TensorPiece piece);

/// A tensor whose elements the engine cannot compute with. `bytes` are those that hold them.
Result<Tensor> encodedTensor(std::string name, std::string_view type, Shape shape, TensorPiece bytes);

/// Fails if a few stored bytes claim more than could ever be read. No codec in use shrinks data more than zstd.
Result<> requirePlausibleSize(const Tensor& tensor, std::uint64_t storedBytes, const Path& file);

/// Whether a piece that has an origin fits a tensor of that shape.
bool liesWithin(const TensorPiece& piece, const Shape& shape);

} // namespace cairn
