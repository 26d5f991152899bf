# SPDX-License-Identifier: GPL-3.0-or-later
# The plain values that replies are made of. The core fills them in, and so builds on this part of api/ alone.
cairn_layer(values
    SOURCES address.cpp advice.cpp assessment.cpp comparison.cpp device.cpp direction.cpp dtype.cpp filenames.cpp finding.cpp
            history.cpp inspection.cpp location.cpp operation.cpp preview.cpp reasons.cpp registryscore.cpp rules.cpp run.cpp
            sbatch.cpp scalar.cpp weights.cpp
    USES base)
