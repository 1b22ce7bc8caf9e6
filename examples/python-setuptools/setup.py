from isakit.setuptools import BuildExt, DispatchedExtension
from setuptools import setup

setup(
    ext_modules=[DispatchedExtension("brightness", ["brightness.c"], extra_compile_args=["-O3"])],
    cmdclass={"build_ext": BuildExt},
)
