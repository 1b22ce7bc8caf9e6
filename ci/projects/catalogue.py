"""The projects. Commands run in the unpacked source, with $CC and $CXX set. $RUN is empty or an
emulator, $HERE is this folder, and $TEXT is some megabytes of source code."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Project:
    name: str
    package: str
    build: str  # timed
    product: str  # the file whose size counts
    tests: str  # run under each cap
    workload: str  # timed; also run on the oldest CPU, where it must print the same
    prepare: str = "true"  # not timed
    build_tests: str = "true"
    isacc_options: str = ""


EIGEN_TESTS = {"product_large": 2, "lu": 4}

PROJECTS = [
    Project(
        "xxHash",
        "xxhash",
        build="make lib xxhsum",
        product="libxxhash.so",
        tests="make check",
        workload='$RUN ./xxhsum -q -H2 $(yes "$TEXT" | head -$((200 * REPEAT + 1)))',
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
    ),
    Project(
        "lz4",
        "lz4",
        build="make -C lib liblz4 && make -C programs lz4-release",
        product="lib/liblz4.so",
        build_tests="make -C tests fuzzer frametest",
        tests="tests/fuzzer -s1 -i50 && tests/frametest -s1 -i100",
        workload='$RUN programs/lz4 -$((10 * REPEAT + 1)) -c "$TEXT" | cksum',
    ),
    Project(
        "Lua",
        "lua5.4",
        build='make -C src linux CC="$CC -std=gnu99"',
        product="src/lua",
        # Lua's test suite is not in its source package.
        tests='make test && src/lua "$HERE/workload.lua" 1',
        workload='$RUN src/lua "$HERE/workload.lua" $((9 * REPEAT + 1))',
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
    ),
    Project(
        "GoogleTest",
        "googletest",
        prepare="cmake -S . -B b -DCMAKE_BUILD_TYPE=Release -DBUILD_GMOCK=OFF "
        "-Dgtest_build_samples=ON -Dgtest_build_tests=ON "
        "-DCMAKE_C_COMPILER=cc -DCMAKE_CXX_COMPILER=g++ "
        '-DCMAKE_CXX_COMPILER_LAUNCHER="$LAUNCHER" -DCMAKE_CXX_FLAGS="$ISA_FLAGS"',
        build="make -C b sample6_unittest",
        product="b/googletest/sample6_unittest",
        build_tests="make -C b googletest-death-test-test googletest-port-test "
        "gtest-typed-test_test",
        tests="ctest --test-dir b --no-tests=error --output-on-failure "
        "-R '^(googletest-death-test-test|googletest-port-test|gtest-typed-test_test)$'",
        workload="$RUN b/googletest/sample6_unittest --gtest_print_time=0 "
        "--gtest_repeat=$((2000 * REPEAT + 1)) | grep -v ^Running | cksum",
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
    ),
]
