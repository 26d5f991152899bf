// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

namespace cairn {

/// Several lambdas as one, for std::visit().
template <typename... Lambdas>
struct Overloads : Lambdas... { // NOLINT(misc-multiple-inheritance)
    using Lambdas::operator()...;
};

template <typename... Lambdas>
Overloads(Lambdas...) -> Overloads<Lambdas...>;

} // namespace cairn
