# SPDX-License-Identifier: GPL-3.0-or-later
cairn_layer(formats
    SOURCES allowance.cpp archives.cpp casting.cpp completeness.cpp contents.cpp distributed.cpp fileset.cpp flax.cpp
            foreign.cpp gguf.cpp grid.cpp jsonvalues.cpp modelarchives.cpp models.cpp npy.cpp onnx.cpp open.cpp
            parts.cpp regions.cpp roles.cpp safetensors.cpp shards.cpp sources.cpp spanning.cpp sstable.cpp standins.cpp
            stripping.cpp tensorflow.cpp tensorreader.cpp tensorwriter.cpp torchdocument.cpp torchexport.cpp
            torchlegacy.cpp torchtar.cpp torchzip.cpp wire.cpp zip.cpp zipwriter.cpp
            hdf5/client.cpp hdf5/lister.cpp orbax/ocdbt.cpp orbax/tree.cpp orbax/zarr.cpp
            pickle/builder.cpp pickle/numpy.cpp pickle/pickle.cpp pickle/pickler.cpp pickle/torch.cpp
            pickle/unpickler.cpp pickle/walker.cpp
    USES base codec values)
target_include_directories(cairn_formats SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

# The only code that links libhdf5. It caps its own address space, which a sanitizer could not run in.
add_executable(cairn_hdf5 hdf5/driver.cpp hdf5/main.cpp)
target_include_directories(cairn_hdf5 PRIVATE $<TARGET_PROPERTY:cairn_formats,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(cairn_hdf5 SYSTEM PRIVATE ${HDF5_INCLUDE_DIR})
target_link_libraries(cairn_hdf5 PRIVATE ${HDF5_LIBRARY} nlohmann_json::nlohmann_json)
target_compile_options(cairn_hdf5 PRIVATE -fno-sanitize=all)
target_link_options(cairn_hdf5 PRIVATE -fno-sanitize=all)
set_target_properties(cairn_hdf5 PROPERTIES
    OUTPUT_NAME hdf5-reader
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/cairn
    INSTALL_RPATH_USE_LINK_PATH ON)
