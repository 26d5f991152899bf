// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/torchdocument.h"

#include <optional>
#include <vector>

namespace cairn {

/// What to take out of a file.
struct Reduction {
    /// Optimizers and schedulers are known by their structure, whatever their key, and flattened ones by their keys.
    /// Random state goes too. In a tuple or list a None takes their place.
    bool dropsState = true;
    std::optional<DType> dtype; ///< for the weights that are floats of a wider type; scalars stay as they are
};

/// A file of torch.save or safetensors after a reduction, in which everything else stays as it was. It is made from the
/// original as it is read, and so takes no space.
class ReducedFile {
public:
    /// The data of a tensor that is cast, as it is in the original.
    struct Cast {
        std::string name;
        DType dtype = DType::Float32;
        SourcePtr data;
    };

    /// Nothing if the reduction would change nothing, or the file is of another format. It may be compressed.
    static Result<std::optional<ReducedFile>> open(const SourcePtr& file, const Reduction& reduction, const Task& task);

    bool dropsState() const { return m_dropsState; }
    const std::vector<Cast>& casts() const { return m_casts; }

    Result<> write(ByteSink& sink, Task& task) const;
    /// For reading in any order. It first reads the tensors once, for the checksums of both files.
    Result<SourcePtr> source(const Task& task) const { return assemble(true, task); }
    /// The same but for the checksums of the tensors, which is enough for its size and for samples.
    Result<SourcePtr> outline() const { return assemble(false, {}); }

private:
    struct Part {
        std::string name; ///< as a member of the zip
        SourcePtr data;   ///< it checks the original's checksum as it is read in order
        SourcePtr bare;   ///< the same bytes with no check, for threads; null unless it is tensor data
    };

    Result<> reduceTorch(const Reduction& reduction, const Task& task);
    Result<> reduceSafetensors(const Reduction& reduction, const Task& task);
    Result<SourcePtr> assemble(bool hasChecksums, const Task& task) const;

    SourcePtr m_original;
    bool m_isZip = false;
    bool m_dropsState = false;
    std::vector<Part> m_parts;
    std::vector<Cast> m_casts;
};

} // namespace cairn
