rockspec_format = "3.0"
package = "computeshader"
version = "dev-1"

-- `luarocks make` builds the checkout that it runs in. For `luarocks install`, put a clone's address here.
source = { url = "git+file:///path/to/computeshader" }

description = {
  summary = "Compute on the GPU from Lua, over OpenCL and OpenGL",
  detailed = "Kernels in Lua, OpenCL C or GLSL, with buffers, images, noise and parallel algorithms. Works in LÖVE.",
  license = "MIT",
}

supported_platforms = { "linux", "mingw32" }
dependencies = { "lua >= 5.1, ~= 5.2, ~= 5.3, < 5.5" } -- 5.1 stands for LuaJIT

external_dependencies = {
  OPENCL = { header = "CL/cl.h", library = "OpenCL" },
  EPOXY = { header = "epoxy/gl.h", library = "epoxy" },
  GLFW = { header = "GLFW/glfw3.h" },
  SPNG = { header = "spng.h", library = "spng" },
  ZLIB = { header = "zlib.h", library = "z" },
  platforms = {
    linux = { GLFW = { library = "glfw" }, EDIT = { header = "histedit.h", library = "edit" } },
    mingw32 = { GLFW = { library = "glfw3" } },
  },
}

-- The Lua modules are those under lua/, which LuaRocks copies whole.
build = {
  type = "builtin",
  copy_directories = { "docs", "examples" },
  install = { bin = { "bin/computeshader" } },
  modules = {
    ["computeshader.core"] = {
      sources = {
        "src/core/device.c", "src/core/host.c", "src/core/kernel.c", "src/core/memory.c", "src/core/object.c",
        "src/core/ordering.c", "src/core/pixels.c", "src/core/pool.c", "src/core/present.c",
        "src/core/queue.c", "src/core/readback.c", "src/core/region.c", "src/core/scalar.c",
        "src/core/sharing.c", "src/core/stop.c", "src/core/transfer.c", "src/core/user_event.c",
        "src/binding/box.c", "src/binding/buffer.c", "src/binding/bytes.c", "src/binding/codec.c",
        "src/binding/device.c", "src/binding/event.c", "src/binding/file.c", "src/binding/formulas.c",
        "src/binding/image.c", "src/binding/interrupt.c",
        "src/binding/kernel.c", "src/binding/module.c", "src/binding/opencl.c", "src/binding/pack.c",
        "src/binding/program.c", "src/binding/queue.c", "src/binding/repeat.c", "src/binding/repeater.c",
        "src/binding/run.c", "src/binding/sharing.c", "src/binding/transfer.c", "src/binding/unpack.c",
        "src/os/linux.c", "src/os/posix.c", "src/os/windows.c", "src/os/windows_files.c",
      },
    },
    ["computeshader.cl"] = {
      sources = {
        "src/cl/blit.c",
        "src/cl/buffer.c", "src/cl/device.c", "src/cl/event.c", "src/cl/extras.c", "src/cl/image.c",
        "src/cl/kernel.c", "src/cl/module.c", "src/cl/padding.c", "src/cl/program.c", "src/cl/queue.c", "src/cl/sharing.c",
        "src/cl/status.c", "src/cl/transfer.c",
        "src/os/linux.c", "src/os/posix.c", "src/os/windows.c",
      },
      incdirs = { "$(OPENCL_INCDIR)" },
      libdirs = { "$(OPENCL_LIBDIR)" },
    },
    ["computeshader.gl"] = {
      sources = {
        "src/gl/blit.c", "src/gl/buffer.c", "src/gl/context.c", "src/gl/device.c", "src/gl/egl.c",
        "src/gl/event.c", "src/gl/foreign.c", "src/gl/glx.c", "src/gl/image.c", "src/gl/kernel.c",
        "src/gl/layers.c", "src/gl/barrier.c",
        "src/gl/mirror.c", "src/gl/module.c", "src/gl/platform.c", "src/gl/probe.c", "src/gl/program.c",
        "src/gl/queue.c", "src/gl/reflect.c", "src/gl/screen.c", "src/gl/sharing.c", "src/gl/state.c",
        "src/gl/transfer.c", "src/gl/uniform.c", "src/gl/wgl.c",
        "src/os/linux.c", "src/os/posix.c", "src/os/windows.c",
      },
      incdirs = { "$(EPOXY_INCDIR)" },
      libdirs = { "$(EPOXY_LIBDIR)" },
    },
    ["computeshader.png"] = {
      sources = {
        "src/png/encode.c", "src/png/huffman.c", "src/png/module.c",
        "src/os/linux.c", "src/os/posix.c", "src/os/windows.c",
      },
      incdirs = { "$(SPNG_INCDIR)", "$(ZLIB_INCDIR)" },
      libdirs = { "$(SPNG_LIBDIR)", "$(ZLIB_LIBDIR)" },
    },
    ["computeshader.window"] = {
      sources = {
        "src/window/keys.c", "src/window/module.c", "src/window/window.c",
        "src/os/linux.c", "src/os/posix.c", "src/os/windows.c",
      },
      incdirs = { "$(GLFW_INCDIR)" },
      libdirs = { "$(GLFW_LIBDIR)" },
    },
  },
  platforms = {
    linux = {
      modules = {
        ["computeshader.core"] = { libraries = { "m", "pthread", "dl" } },
        ["computeshader.cl"] = { libraries = { "OpenCL", "pthread", "dl" } },
        ["computeshader.gl"] = { libraries = { "epoxy", "pthread", "dl" } },
        ["computeshader.png"] = { libraries = { "spng", "z", "pthread", "dl" } },
        ["computeshader.window"] = { libraries = { "glfw", "pthread", "dl" } },
        ["computeshader.editline"] = {
          sources = { "src/editline/module.c", "src/os/linux.c", "src/os/posix.c" },
          libraries = { "edit", "pthread", "dl" },
          incdirs = { "$(EDIT_INCDIR)" },
          libdirs = { "$(EDIT_LIBDIR)" },
        },
      },
    },
    mingw32 = {
      modules = {
        ["computeshader.cl"] = { libraries = { "OpenCL" } },
        ["computeshader.gl"] = { libraries = { "epoxy", "opengl32", "gdi32" } },
        ["computeshader.png"] = { libraries = { "spng", "z" } },
        ["computeshader.window"] = { libraries = { "glfw3", "gdi32" } },
      },
    },
  },
}
