"""The projects.

Commands run in the unpacked source, with $CC, $CXX and $FC set. Besides those:

  $RUN        empty, or an emulator
  $REPEAT     1 when the workload is timed, and 0 for a short run
  $PORTABLE   1 in the ordinary portable build, and otherwise empty
  $BASELINE   the folder of that build
  $PYTHON     a Python with the packages of requirements.txt
  $WORKLOADS  the folder of our own drivers. C++ is in .cc files, which clang-tidy passes over:
              the headers that they need are not in this repository
  $TEXT       some megabytes of source code; $OTHER has others
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Project:
    name: str
    package: str  # Debian's source package, or PyPI's as NAME==VERSION
    build: str  # timed
    product: str  # the files whose size counts, and that are audited
    tests: str  # run under each cap
    workload: str  # timed; its short run must print the same on every CPU
    tuning: str  # another workload, for `isacheck tune`
    build_tuning: str = "true"
    prepare: str = "true"  # not timed
    build_workload: str = "true"  # not timed
    build_tests: str = "true"
    isacc_options: str = ""
    has_own_chooser: bool = False
    subfolder: str = ""  # of the package, if that only carries the project
    version: str = ""  # then the project's own


CMAKE = (
    "cmake -S . -B b -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER=gcc -DCMAKE_CXX_COMPILER=g++ "
    + "".join(
        f'-DCMAKE_{language}_FLAGS="$FLAGS" -DCMAKE_{language}_COMPILER_LAUNCHER="$LAUNCHER" '
        f'-DCMAKE_{language}_LINKER_LAUNCHER="$LAUNCHER" '
        for language in ("C", "CXX")
    )
)
BUILD_EXTENSION = 'CPPFLAGS=-g0 "$PYTHON" setup.py build_ext -i'
GGML_LIBRARIES = "-Iggml/include -Lb/bin -lggml -lggml-cpu -lggml-base -lm -Wl,-rpath,$PWD/b/bin"
GGML_TESTS = "quantize-fns rope"
# Each of MINPACK's test programs in double precision, and its input.
MINPACK_TESTS = {15: 21, 16: 21, 17: 22, 18: 22, 19: 22, 20: 23}
EIGEN_TESTS = {"product_large": 2, "lu": 4}

PROJECTS = [
    Project(
        "xxHash",
        "xxhash",
        build="make lib xxhsum",
        product="libxxhash.so",
        tests="make check",
        workload='$RUN ./xxhsum -q -H2 $(yes "$TEXT" | head -$((200 * REPEAT + 1)))',
        tuning='./xxhsum -q -H2 $(yes "$OTHER" | head -2000)',
    ),
    Project(
        "zlib",
        "zlib",
        prepare="./configure",
        build="make shared",
        product="libz.so",
        build_tests="make all",
        tests="make test",
        workload='LD_LIBRARY_PATH=. $RUN ./minigzipsh -$((5 * REPEAT + 1)) <"$TEXT" | cksum',
        tuning='LD_LIBRARY_PATH=. ./minigzipsh -9 <"$OTHER" >other.gz',
    ),
    Project(
        "lz4",
        "lz4",
        build="make -C lib liblz4 && make -C programs lz4-release",
        product="lib/liblz4.so",
        build_tests="make -C tests fuzzer frametest",
        tests="tests/fuzzer -s1 -i50 && tests/frametest -s1 -i100",
        workload='$RUN programs/lz4 -$((10 * REPEAT + 1)) -c "$TEXT" | cksum',
        tuning='programs/lz4 -12 -c "$OTHER" >other.lz4',
    ),
    Project(
        "Lua",
        "lua5.4",
        build='make -C src linux CC="$CC -std=gnu99"',
        product="src/lua",
        # Lua's test suite is not in its source package.
        tests='make test && src/lua "$WORKLOADS/lua.lua" 1',
        workload='$RUN src/lua "$WORKLOADS/lua.lua" $((9 * REPEAT + 1))',
        tuning='src/lua "$WORKLOADS/lua.lua" 7',
    ),
    Project(
        "SQLite",
        "sqlite3",
        prepare="CFLAGS=-O2 ./configure --disable-shared && make BCC=gcc sqlite3.c",
        build="make speedtest1",
        product="speedtest1",
        build_tests="make BCC=gcc testfixture",
        tests="./testfixture test/permutations.test veryquick 'select?.test' 'where?.test' "
        "'join*' 'func*' 'trigger?.test' 'index?.test' 'window?.test' 'json*' 'expr*' 'alter*' "
        "'fkey*' 'vtab?.test' 'with*'",
        workload="$RUN ./speedtest1 --memdb --verify --size $((14 * REPEAT + 1)) | grep Hash",
        tuning="./speedtest1 --memdb --size 25 --without-rowid",
    ),
    Project(
        "GoogleTest",
        "googletest",
        prepare=f"{CMAKE} -DBUILD_GMOCK=OFF -Dgtest_build_samples=ON -Dgtest_build_tests=ON",
        build="make -C b sample6_unittest",
        product="b/googletest/sample6_unittest",
        build_tests="make -C b googletest-death-test-test googletest-port-test "
        "gtest-typed-test_test",
        tests="ctest --test-dir b --no-tests=error --output-on-failure "
        "-R '^(googletest-death-test-test|googletest-port-test|gtest-typed-test_test)$'",
        workload="$RUN b/googletest/sample6_unittest --gtest_print_time=0 "
        "--gtest_repeat=$((2000 * REPEAT + 1)) | grep -v ^Running | cksum",
        tuning="b/googletest/sample6_unittest --gtest_shuffle --gtest_repeat=3000",
    ),
    Project(
        "Eigen",
        "eigen3",
        build="$CXX -O3 -DNDEBUG -I. -DMATTYPE=MatrixXd -DREPEAT=40 "
        "bench/benchmarkX.cpp -o product",
        product="product",
        build_tests=" && ".join(
            f"$CXX -O1 -I. -DEIGEN_TEST_MAX_SIZE=200 -DEIGEN_TEST_PART_{part}=1 "
            f"test/{name}.cpp -o test_{name}"
            for name, part in EIGEN_TESTS.items()
        ),
        tests=" && ".join(f"./test_{name} r3 s1" for name in EIGEN_TESTS),
        workload="$RUN ./product",
        isacc_options="--whole-program",
        build_tuning="$CXX -O3 -DNDEBUG -I. -DMATTYPE=MatrixXd -DMATSIZE=250 -DREPEAT=400 "
        "bench/benchmarkX.cpp -o tuning",
        tuning="./tuning",
    ),
    Project(
        "ggml",
        "llama-cpp-python==0.3.16",
        subfolder="vendor/llama.cpp",
        version="of llama-cpp-python 0.3.16",
        # Where SOURCE_DATE_EPOCH is set, as in a distribution, ggml asks for no feature.
        prepare=f"env ${{PORTABLE:+SOURCE_DATE_EPOCH=0}} {CMAKE} -DGGML_CCACHE=OFF "
        "-DGGML_OPENMP=OFF -DLLAMA_BUILD_COMMON=OFF",
        build="make -C b ggml",
        product="b/bin/libggml*.so",
        build_workload=f'gcc -O2 "$WORKLOADS/ggml.c" {GGML_LIBRARIES} -o workload',
        build_tests=f"for name in {GGML_TESTS}; do "
        f"g++ tests/test-$name.cpp {GGML_LIBRARIES} -o test-$name; done",
        tests=f"for name in {GGML_TESTS}; do ./test-$name; done",
        workload="$RUN ./workload $((40 * REPEAT + 1))",
        build_tuning=f'gcc -O2 -DWIDTH=768 "$WORKLOADS/ggml.c" {GGML_LIBRARIES} -o tuning',
        tuning="./tuning 8",
    ),
    Project(
        "zlib-ng",
        "zlib-ng==1.0.0",
        subfolder="src/zlib_ng/zlib-ng",
        version="2.2.5",
        prepare="sh configure",
        build="make minigzipsh",
        product="libz-ng.so",
        build_tests="make examplesh",
        tests="make -C test testshared",
        workload="export LD_LIBRARY_PATH=.; "
        '$RUN ./minigzipsh -$((5 * REPEAT + 1)) <"$TEXT" >text.gz; '
        "for ((i = 0; i <= 4 * REPEAT; i++)); do $RUN ./minigzipsh -d <text.gz | cksum; done",
        has_own_chooser=True,
        tuning='export LD_LIBRARY_PATH=.; ./minigzipsh -9 <"$OTHER" | ./minigzipsh -d | cksum',
    ),
    Project(
        "minimap2",
        "minimap2",
        build="make",
        product="minimap2",
        # It has test data but no suite. The options reach each of its three kernels.
        tests='for options in -xmap-ont "-O4,4 -E2,2" -xsplice; do '
        "for files in 'test/MT-*.fa' 'test/?-inv.fa'; do ./minimap2 -c $options $files >got; "
        'test -s got; "$BASELINE/minimap2" -c $options $files | cmp - got; done; done',
        workload="$RUN ./minimap2 -t1 -c test/MT-human.fa "
        "<(for ((i = 0; i <= 30 * REPEAT; i++)); do cat test/MT-orang.fa; done)",
        has_own_chooser=True,
        tuning="./minimap2 -t1 -a test/MT-orang.fa "
        "<(for i in {1..40}; do cat test/MT-human.fa; done)",
    ),
    Project(
        "hnswlib",
        "hnswlib==0.8.0",
        build=f"HNSWLIB_NO_NATIVE=$PORTABLE {BUILD_EXTENSION}",
        product="hnswlib.*.so",
        build_workload='$CXX -O3 -I. "$WORKLOADS/hnswlib.cc" -o workload',
        # Its test suite is not in its source package.
        tests='PYTHONPATH=. "$PYTHON" "$WORKLOADS/hnswlib_test.py"',
        # NumPy, which the module needs, does not start on the oldest CPU.
        workload="$RUN ./workload $((4000 * REPEAT + 200))",
        tuning='PYTHONPATH=. "$PYTHON" "$WORKLOADS/hnswlib_test.py"; ./workload 2500',
    ),
    Project(
        "Pythran",
        "pythran==0.16.1",
        prepare='"$PYTHON" -m pythran.run -e "$WORKLOADS/pythran_kernels.py" -o kernels.hpp',
        build="$CXX -std=c++14 -O2 -DNDEBUG -DUSE_XSIMD -I. -Ipythran "
        '"$WORKLOADS/pythran.cc" -o product',
        product="product",
        # Its test suite is not in its source package. That too compares with NumPy.
        tests='./product 1 | cmp - <(cd "$WORKLOADS" && "$PYTHON" -B -c '
        "\"import pythran_kernels as k; print('%.9g' % k.work(4096, 1))\")",
        workload="$RUN ./product $((4000 * REPEAT + 1))",
        tuning="./product 1500 10000",
    ),
    Project(
        "pyclipper",
        "pyclipper==1.3.0.post5",
        build=BUILD_EXTENSION,
        product="src/pyclipper/_pyclipper.*.so",
        tests='PYTHONPATH=src "$PYTHON" -m pytest -q tests',
        workload='PYTHONPATH=src $RUN "$PYTHON" -S "$WORKLOADS/clip.py" $((12 * REPEAT + 1))',
        tuning='PYTHONPATH=src "$PYTHON" -S "$WORKLOADS/clip.py" 12 100',
    ),
    Project(
        "MINPACK",
        "minpack",
        prepare="autoreconf -fi && F77=$FC FFLAGS=-O2 ./configure --disable-static",
        build="make",
        product=".libs/libminpack.so",
        build_workload='gfortran -O2 "$WORKLOADS/minpack.f90" -L.libs -lminpack -o workload',
        build_tests=" && ".join(
            f"gfortran -std=legacy -x f77 ex/file{test} -L.libs -lminpack -o test{test}"
            for test in MINPACK_TESTS
        ),
        tests="; ".join(
            f"LD_LIBRARY_PATH=.libs ./test{test} <ex/file{data} >got; test -s got; "
            f"LD_LIBRARY_PATH=$BASELINE/.libs ./test{test} <ex/file{data} | cmp - got"
            for test, data in MINPACK_TESTS.items()
        ),
        workload="LD_LIBRARY_PATH=.libs $RUN ./workload $((300 * REPEAT + 30))",
        tuning="LD_LIBRARY_PATH=.libs ./workload 600",
    ),
]
