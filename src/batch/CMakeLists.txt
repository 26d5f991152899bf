# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(batch
    SOURCES balancing.cpp jobfolder.cpp slurm.cpp
    USES api base)
