# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(formats
    SOURCES contents.cpp dtype.cpp fileset.cpp jsonvalues.cpp open.cpp roles.cpp safetensors.cpp tensorreader.cpp
            torchlegacy.cpp torchzip.cpp zip.cpp
            pickle/numpy.cpp pickle/pickle.cpp pickle/torch.cpp pickle/unpickler.cpp pickle/walker.cpp
    USES base codec)
