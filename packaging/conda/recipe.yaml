# For rattler-build, from the root of the source: rattler-build build -r packaging/conda -c conda-forge
context:
  version: 0.2.0

package:
  name: cairn
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  script:
    - scripts/fetch-source protozero "$BUILD_PREFIX"
    - scripts/fetch-source qcustomplot "$BUILD_PREFIX"
    - >-
      cmake --preset release -B build/conda $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCAIRN_TESTS=OFF
      -DCAIRN_WITH_TORCH=OFF -DPROTOZERO_INCLUDE_DIR="$BUILD_PREFIX/include"
      -DQCUSTOMPLOT_SOURCE_DIR="$BUILD_PREFIX/share/qcustomplot"
    - cmake --build build/conda --parallel "$CPU_COUNT"
    - cmake --install build/conda --strip

requirements:
  build:
    - gcc_linux-64 13.*
    - gxx_linux-64 13.*
    - sysroot_linux-64 2.28.*
    - cmake >=3.25
    - ninja
    - pkg-config
    - python
  host:
    - cli11 2.3.*
    - cpp-expected
    - fast_float
    - fmt
    - hdf5 1.14.* nompi*
    - isa-l
    - libgl-devel
    - libiconv
    - libsqlite
    - nlohmann_json
    - openssl 3.*
    - qt6-main 6.8.*
    - utfcpp
    - xxhash
    - yaml-cpp
    - zlib
    - zstd

tests:
  - script:
      - cairnctl --version | grep -F "${{ version }}"
      - cairnctl validate resources/samples/classifier/overfit
      - QT_QPA_PLATFORM=offscreen cairn --version
    files:
      source:
        - resources/samples/

about:
  summary: A browser and manager for machine-learning checkpoints
  license: GPL-3.0-or-later
  license_file: LICENSE
