# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(policy
    SOURCES budget.cpp cadence.cpp facts.cpp leaderboard.cpp leftovers.cpp outlook.cpp peaks.cpp protection.cpp
            ranking.cpp retention.cpp scope.cpp sweep.cpp
    USES base values)
