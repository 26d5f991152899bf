# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(formats
    SOURCES completeness.cpp contents.cpp distributed.cpp dtype.cpp fileset.cpp gguf.cpp jsonvalues.cpp npy.cpp open.cpp
            roles.cpp safetensors.cpp tensorreader.cpp torchdocument.cpp torchlegacy.cpp torchtar.cpp torchzip.cpp
            regions.cpp stripping.cpp zip.cpp zipwriter.cpp
            pickle/numpy.cpp pickle/pickle.cpp pickle/pickler.cpp pickle/torch.cpp pickle/unpickler.cpp
            pickle/walker.cpp
    USES base codec)
