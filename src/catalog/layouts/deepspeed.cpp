// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/layouts/layout.h"

namespace cairn {
namespace {

/// `global_step<N>/` folders saved by DeepSpeed itself, beside a `latest` file that names one of them.
/// The check that every rank's file is there belongs to the folder, since other trainers nest these too.
class DeepSpeedLayout final : public Layout {
public:
    std::string_view name() const override { return "deepspeed"; }

    bool claim(FolderTree&, Holding& holding) const override
    {
        return anyHasFile(holding, "mp_rank_00_model_states.pt")
               || anyHasFile(holding, "zero_pp_rank_0_mp_rank_00_model_states.pt");
    }
};

} // namespace

const Layout& deepSpeedLayout()
{
    static const DeepSpeedLayout layout;
    return layout;
}

} // namespace cairn
