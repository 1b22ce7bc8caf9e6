from harness import BUILD, need, run
from packages.shipping import check_holds_its_libraries, check_main_job, check_on_the_oldest_cpu


def cpack(generator, folder, pattern):
    run("cpack", "-G", generator, "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    (package,) = folder.glob(pattern)
    return package


def test_the_archive_holds_all_that_it_needs(tmp_path):
    prefix = tmp_path / "any folder"
    prefix.mkdir()
    run("tar", "-xf", cpack("TGZ", tmp_path, "*.tar.gz"), "--strip-components=1", "-C", prefix)
    check_holds_its_libraries(prefix)
    check_main_job(prefix / "bin", tmp_path / "job", f"-DCMAKE_PREFIX_PATH={prefix}")
    check_on_the_oldest_cpu(prefix, tmp_path)


def test_the_deb_depends_on_the_systems_libraries(tmp_path):
    need("dpkg-shlibdeps", "file")
    package = cpack("DEB", tmp_path, "isakit_*.deb")
    assert "libzydis" in run("dpkg-deb", "--field", package, "Depends").stdout
    assert "libZydis" not in run("dpkg-deb", "--contents", package).stdout
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    prefix = tmp_path / "root/usr"
    check_main_job(prefix / "bin", tmp_path / "job", f"-DCMAKE_PREFIX_PATH={prefix}")
    check_on_the_oldest_cpu(prefix, tmp_path)
