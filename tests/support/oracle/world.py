"""The sample with tiny sources, each of which spells out in a marker what it was compiled with."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import tomlkit

from trtllm_tui.demo import create_demo
from trtllm_tui.system.locate import find_nvcc, find_program, tensorrt_at

STOCK = "tree/cpp/tensorrt_llm"
PLUGIN = "project/plugins/mine"
KERNELS = "project/kernels"
LONG_AGO = (1e9, 1e9)

_MARKER = re.compile(rb"<<([\w.]+)=([\w, ]*)>>")

# Every source starts so. Each name is found by another route, or not at all.
_PRELUDE = """\
#include "tuning.h"
#include "tensorrt_llm/common/marker.h"
#if __has_include("optional.h")
#define OPTIONAL "present"
#else
#define OPTIONAL "absent"
#endif
#define SEEN TUNING "," OPTIONAL "," TEXT(FLAG) "," TEXT(FROM_SHELL) "," MARKER_HEADER
"""

_KERNEL = """\
#include "tensorrt_llm/kernels/passes.h"
#ifndef __CUDA_ARCH__
#include "tensorrt_llm/kernels/host.h"
MARK(NAME.host, SEEN "," HOST_ONLY "," TEXT(FOR_NVCC));
#endif
__global__ void NAMEKernel(char const** out)
{
#if __CUDA_ARCH__ >= 860
    *out = "<<NAME.sm86=@," SECOND_ARCHITECTURE "," SEEN ">>";
#else
    *out = "<<NAME.sm80=@," SEEN ">>";
#endif
}
void NAME() {}
"""

_PLUGIN = """\
#include "configured.h"
#include "generated.h"
#include <dlfcn.h>
MARK(plugin, "@," SEEN "," CONFIGURED "," GENERATED "," TEXT(READ));
void ownKernel();
void helper();
void vendor();
void searched();
extern "C" char* getenv(char const*) noexcept;
extern "C" char* realpath(char const*, char*) noexcept;
extern "C" int symlink(char const*, char const*) noexcept;

// Tells the oracle which file was really loaded. A hard link would make it look changed.
[[gnu::constructor]] static void loaded()
{
    ownKernel(), helper(), vendor(), searched();
    Dl_info library;
    dladdr(reinterpret_cast<void*>(loaded), &library);
    symlink(realpath(library.dli_fname, nullptr), getenv("ORACLE_LOADED"));
}
"""

# @ stands for the value that an edit changes.
TEXTS = {
    "kernel": _PRELUDE + '#include "launch.h"\n' + _KERNEL.replace("NAME", "ownKernel"),
    "launch": '[[gnu::used]] static char const launch[] = "<<launch=@>>";\n',
    "stock kernel": _PRELUDE + _KERNEL.replace("NAME", "stockKernel"),
    "plugin": _PRELUDE + _PLUGIN,
    "extra": _PRELUDE + 'MARK(extra, "@," SEEN);\n',
    "helper": _PRELUDE + 'MARK(helper, "@," SEEN);\nvoid helper() {}\n',
    "stock plugin": _PRELUDE + 'MARK(stockPlugin, "@," SEEN);\n',
    "tuning": '#define TUNING "@"\n',
    "optional": "// @\n",
    "passes": '#define SECOND_ARCHITECTURE "@"\n',
    "host": '#define HOST_ONLY "@"\n',
    "configured": '#define CONFIGURED "@"\n',
    "generated": '#define GENERATED "@"\n',
    "read": "@",
    "marker": """\
#pragma once
#define MARKER_HEADER "@"
#define QUOTED(word) #word
#define TEXT(word) QUOTED(word)
#define MARK(site, text) [[gnu::used]] static char const marker[] = "<<" #site "=" text ">>"
""",
    "vendor": '[[gnu::used]] static char const marker[] = "<<vendor=@>>";\nvoid vendor() {}\n',
    "searched": '[[gnu::used]] static char const m[] = "<<searched=@>>";\nvoid searched() {}\n',
    "python": 'MARKER = "<<python=@>>"\n',
}

# The files that are always there, by the name of their text.
REQUIRED = {
    f"{KERNELS}/own.cu": "kernel",
    f"{KERNELS}/launch.h": "launch",
    f"{KERNELS}/passes.h": "passes",
    f"{KERNELS}/host.h": "host",
    f"{PLUGIN}/mine.cpp": "plugin",
    f"{PLUGIN}/configured.h.in": "configured",
    f"{PLUGIN}/generated.h.in": "generated",
    f"{PLUGIN}/read.txt": "read",
    "project/overlay/tensorrt_llm/mine.py": "python",
    f"{STOCK}/kernels/stock.cu": "stock kernel",
    f"{STOCK}/common/helper.cpp": "helper",
    f"{STOCK}/common/marker.h": "marker",
    "outside/last include/tuning.h": "tuning",
    "outside/libvendor.a": "vendor",
    "outside/last/libsearched.a": "searched",
}
# Those that come and go. Most stand earlier on a search path than one of the above.
OPTIONAL = {
    f"{PLUGIN}/tuning.h": "tuning",
    f"{KERNELS}/tuning.h": "tuning",
    f"{STOCK}/plugins/common/tuning.h": "tuning",
    "project/overlay/cpp/tuning.h": "tuning",
    "outside/first/tuning.h": "tuning",
    f"{PLUGIN}/optional.h": "optional",
    f"{KERNELS}/optional.h": "optional",
    "outside/first/optional.h": "optional",
    "outside/first/libsearched.a": "searched",
    f"{PLUGIN}/extra.cpp": "extra",
    "project/overlay/cpp/tensorrt_llm/plugins/common/plugin.cpp": "stock plugin",
}

_PLUGIN_LISTS = """\
file(GLOB SRCS *.cpp)
file(READ read.txt READ)
configure_file(configured.h.in configured.h)
add_custom_command(OUTPUT generated.h DEPENDS generated.h.in
  COMMAND cp "${CMAKE_CURRENT_SOURCE_DIR}/generated.h.in" generated.h)
add_custom_target(generate DEPENDS generated.h)
set(PLUGIN_SOURCES ${PLUGIN_SOURCES} ${SRCS} PARENT_SCOPE)
set_property(DIRECTORY .. APPEND PROPERTY INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}")
set_property(DIRECTORY .. APPEND PROPERTY COMPILE_DEFINITIONS "READ=${READ}")
"""
_PLUGIN_TARGET = """\
add_dependencies(nvinfer_plugin generate)
target_link_directories(nvinfer_plugin PRIVATE "${OUTSIDE}/first" "${OUTSIDE}/last")
target_link_libraries(nvinfer_plugin PRIVATE "${OUTSIDE}/libvendor.a" -lsearched)
"""
# Without cuda_runtime.h, nvcc takes a fifth of the time.
_TOP = """\
get_filename_component(OUTSIDE ../../outside ABSOLUTE)
include_directories(SYSTEM "${OUTSIDE}/last include")
add_compile_definitions(FLAG=${FLAG})
foreach(MACRO __CUDA_RUNTIME_H__ __COMMON_FUNCTIONS_H__ __NV_LEGACY_LAUNCH)
  string(APPEND CMAKE_CUDA_FLAGS " -Xcompiler=-D${MACRO}")
endforeach()
string(APPEND CMAKE_CUDA_FLAGS " -include cuda_runtime_api.h")
add_subdirectory(tensorrt_llm)
"""
_REGISTRATION = """\
void stockKernel();
extern "C" bool initLibNvInferPlugins(void*, char const*)
{
    stockKernel();
    return true;
}
"""


def markers(path):
    return {site.decode(): text.decode() for site, text in _MARKER.findall(path.read_bytes())}


class World:
    """`files` are values by path, and `settings` are values by the names in `write_settings`."""

    def __init__(self, root: Path, generator: str):
        self.root, self.project = root, create_demo(root, torch=False)
        self.build = root / "tree/cpp/build"
        self.loaded = root / "loaded.so"
        self._generator = generator
        self._clean = {}
        self._config = tomlkit.parse((self.project / "trtllm-tui.toml").read_text()).unwrap()
        self.files, self.settings = {}, {"architectures": "80-real;86-real"}
        self._trim()
        self.become(dict.fromkeys(REQUIRED, "v0"), self.settings)

    def _trim(self):
        stock = self.root / STOCK
        for folder in ("kernels", "plugins", "ops", "checks"):
            shutil.rmtree(self.project / folder)
        for source in (*stock.rglob("*.cpp"), *stock.rglob("*.cu")):
            source.unlink()
        top = self.root / "tree/cpp/CMakeLists.txt"
        top.write_text(top.read_text().replace("add_subdirectory(tensorrt_llm)\n", _TOP))
        with (stock / "plugins/CMakeLists.txt").open("a") as lists:
            lists.write(_PLUGIN_TARGET)
        (stock / "plugins/api/InferPlugin.cpp").write_text(_REGISTRATION)
        (stock / "plugins/common/plugin.cpp").write_text(TEXTS["stock plugin"].replace("@", "v0"))
        for folder in (PLUGIN, "outside/first"):
            (self.root / folder).mkdir(parents=True)
        (self.root / PLUGIN / "CMakeLists.txt").write_text(_PLUGIN_LISTS)

    def become(self, files, settings, *, backdate=False):
        for name in self.files.keys() - files.keys():
            (self.root / name).unlink()
        for name, value in files.items():
            if self.files.get(name) != value:
                self._write(
                    self.root / name, TEXTS[(REQUIRED | OPTIONAL)[name]].replace("@", value)
                )
                if backdate:
                    os.utime(self.root / name, LONG_AGO)
        self.files, self.settings = dict(files), dict(settings)
        self._write_settings()

    def _write(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix != ".a":
            path.write_text(text)
            return
        member = self.root / "member.o"
        _run("g++", "-fPIC", "-xc++", "-c", "-", "-o", member, input=text)
        path.unlink(missing_ok=True)
        _run("ar", "rcs", path, member)

    @property
    def env(self):
        formats = {
            "CXXFLAGS": "-DFROM_SHELL={}",
            "NVCC_APPEND_FLAGS": "-DFOR_NVCC={}",
            "CPATH": f"{self.root}/outside/first",
        }
        chosen = formats.keys() & self.settings.keys()
        return {name: formats[name].format(self.settings[name]) for name in sorted(chosen)}

    def _write_settings(self):
        settings = self.settings
        build = {
            **self._config["build"],
            "generator": self._generator,
            "architectures": settings["architectures"],
            "launcher": "ccache" if settings.get("ccache") else "",
            "shortcuts": not settings.get("no shortcuts"),
            "cmake": {"FLAG": settings["FLAG"]} if "FLAG" in settings else {},
        }
        own = {"ORACLE_LOADED": str(self.loaded), "CCACHE_DIR": str(self.root / "ccache")}
        config = {"tree": "../tree", "python": self._config["python"], "build": build}
        (self.project / "trtllm-tui.toml").write_text(
            tomlkit.dumps(config | {"env": self.env | own})
        )

    def clean_build(self):
        """The markers of the synced tree, built from nothing by cmake and ninja alone."""
        flags = [self.settings.get(name) for name in ("architectures", "FLAG")]
        state = repr((sorted(self.files.items()), flags, self.env))
        if state not in self._clean:
            self._clean[state] = self._build_by_hand()
        return self._clean[state]

    def _build_by_hand(self):
        folder, identified = self.root / "clean", self.root / "identified"
        shutil.rmtree(folder, ignore_errors=True)
        tensorrt = self.project / self._config["build"]["tensorrt"]
        cmake, ninja = (find_program(name, os.environ) for name in ("cmake", "ninja"))
        variables = {
            "CMAKE_MAKE_PROGRAM": ninja,
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_CUDA_COMPILER": find_nvcc(os.environ),
            "CMAKE_CUDA_ARCHITECTURES": self.settings["architectures"],
            "BUILD_PYT": "OFF",
            "FLAG": self.settings.get("FLAG", ""),
            **_tensorrt_folders(tensorrt),
        }
        if identified.exists():  # all that is kept is CMake's slow identification of compilers
            shutil.copytree(identified, folder / "CMakeFiles")
            variables |= {"CMAKE_PLATFORM_INFO_INITIALIZED": 1}
        options = (f"-D{name}={value}" for name, value in variables.items())
        env = {**os.environ, **self.env}
        _run(cmake, "-GNinja", "-S", self.root / "tree/cpp", "-B", folder, *options, env=env)
        if not identified.exists():
            for described in folder.glob("CMakeFiles/[0-9]*/*.cmake"):
                (identified / described.parent.name).mkdir(parents=True, exist_ok=True)
                shutil.copy(described, identified / described.parent.name)
        _run(ninja, "-C", folder, "nvinfer_plugin", env=env)
        return markers(folder / "tensorrt_llm/plugins/libnvinfer_plugin.so")


def _tensorrt_folders(root):
    found = tensorrt_at(root)
    return {"TRT_INCLUDE_DIR": found.include, "TRT_LIB_DIR": found.lib}


def _run(*command, **options):
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, f"{words}\n{done.stdout}{done.stderr}"
