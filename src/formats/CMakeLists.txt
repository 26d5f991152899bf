# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(formats
    SOURCES allowance.cpp completeness.cpp contents.cpp distributed.cpp dtype.cpp fileset.cpp foreign.cpp gguf.cpp
            jsonvalues.cpp models.cpp npy.cpp open.cpp regions.cpp roles.cpp safetensors.cpp standins.cpp
            stripping.cpp tensorreader.cpp tensorwriter.cpp torchdocument.cpp torchlegacy.cpp torchtar.cpp torchzip.cpp
            zip.cpp zipwriter.cpp pickle/builder.cpp pickle/numpy.cpp pickle/pickle.cpp pickle/pickler.cpp
            pickle/torch.cpp pickle/unpickler.cpp pickle/walker.cpp
    USES base codec)
