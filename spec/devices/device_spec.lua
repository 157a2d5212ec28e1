local cs = require "computeshader"
local support = require "spec.support"

local raises = support.raises

describe("the library", function()
  it("loads no driver, sets no global and prints nothing", function()
    local output, status = support.run_lua([[
      setmetatable(_G, { __newindex = function(_, name) error("set " .. name) end })
      local cs = require "computeshader"
      local maps = io.open("/proc/self/maps"):read("*a")
      assert(not (maps:find("OpenCL") or maps:find("epoxy") or maps:find("glfw") or maps:find("spng")))
      for _, info in ipairs(cs.devices()) do
        cs.open(info):buffer("int", 1):read()
      end]])
    assert.same({ "", 0 }, { output, status })
  end)

  it("lists devices, best first, and opens each", function()
    local ranks, last = { gpu = 2, accelerator = 4, cpu = 6 }, 0
    for _, info in ipairs(cs.devices()) do
      local rank, gpu =
        (info.discrete and 0 or ranks[info.type]) + (info.backend == "gl" and 1 or 0), cs.open(info)
      assert.is_true(rank >= last)
      assert.same(
        { info.backend, info.name, info.vendor, info.version },
        { gpu.backend, gpu.name, gpu.vendor, gpu.version }
      )
      assert.equal(("Device(%s: %s)"):format(info.backend, info.name), tostring(gpu))
      assert.matches(info.name, cs.doctor(), 1, true)
      last = rank
      gpu:release()
    end
  end)

  it("opens what is asked for, and never another", function()
    local name = cs.devices("gl")[1].name
    local code = "print(pcall(function() return require('computeshader').open(%s) end))"
    assert.matches(
      "Device%(gl: ",
      (support.run_lua(code:format(""), "COMPUTESHADER_DEVICE=gl:" .. support.quote(name:sub(2, 5):upper())))
    )
    assert.matches("Device%(cl: ", (support.run_lua(code:format("'cl'"), "COMPUTESHADER_DEVICE=gl")))
    assert.matches(
      "device error: .*COMPUTESHADER_DEVICE",
      (support.run_lua(code:format(""), "COMPUTESHADER_DEVICE=cl:absent"))
    )
    raises("device", { '"%a["', name }, function()
      cs.open({ name = "%a[" })
    end)
    for _, bad in ipairs({ "vulkan", 1, { backend = "cuda" }, { nmae = "x" }, { name = 1 } }) do
      raises("argument", {}, function()
        cs.open(bad)
      end)
    end
  end)

  it("has an Instance for each backend", function()
    for backend, language in pairs({ cl = "cl", gl = "glsl" }) do
      local instance = cs.instance(backend)
      local gpu = instance:open()
      assert.same(
        { "userdata", language, language },
        { type(instance), instance.shading_language, gpu.shading_language }
      )
      assert.same(cs.devices(backend), instance:devices())
      gpu:release()
      raises("argument", "opens " .. backend, function()
        instance:open(backend == "cl" and "gl" or "cl")
      end)
    end
  end)

  describe("with a driver missing", function()
    local CODE = [[
      local cs = require "computeshader"
      print(#cs.devices("cl") > 0, #cs.devices("gl") > 0, select(2, pcall(cs.open, %q)))
      print(cs.doctor())]]
    local NO_OPENCL, NO_EGL =
      "OCL_ICD_VENDORS=/absent OCL_ICD_FILENAMES= ", "__EGL_VENDOR_LIBRARY_FILENAMES=/absent "

    -- Libraries are hidden behind empty files of their names, which the loader finds first and refuses.
    local function check(variables, hidden, backend, expected)
      local files = {}
      for _, name in ipairs(hidden) do
        files[name] = ""
      end
      support.in_folder(files, function(folder)
        local path = ("LD_LIBRARY_PATH=%s:$LD_LIBRARY_PATH"):format(support.quote(folder))
        local no_display = support.is_windows and "" or "env -u DISPLAY -u WAYLAND_DISPLAY "
        local output, status = support.run_lua(CODE:format(backend), no_display .. variables .. path)
        assert.equal(0, status, output)
        assert.matches("^" .. expected .. "\t[^\n]*device error: [^\n]*cs.doctor", output)
        assert.matches("no device: .*install", output)
      end)
    end

    it("lists what is left, and says what to install", function()
      check(NO_OPENCL, {}, "cl", "false\ttrue")
      if support.is_windows then
        check("WINEDLLOVERRIDES=opencl=d ", {}, "cl", "false\ttrue")
        check("MESA_GL_VERSION_OVERRIDE=2.1 ", {}, "gl", "true\tfalse")
        return check(NO_OPENCL .. "MESA_GL_VERSION_OVERRIDE=2.1 ", {}, "cl", "false\tfalse")
      end
      check("", { "libOpenCL.so.1" }, "cl", "false\ttrue")
      check(NO_EGL, {}, "gl", "true\tfalse")
      check("", { "libEGL.so.1" }, "gl", "true\tfalse")
      check("", { "libGL.so.1", "libOpenGL.so.0" }, "gl", "true\tfalse")
      check("", { "libepoxy.so.0", "libglfw.so.3" }, "gl", "true\tfalse")
      check(NO_OPENCL .. NO_EGL, {}, "cl", "false\tfalse")
    end)
  end)
end)

support.on_each_backend("a device", function(gpu)
  it("states its limits", function()
    for _, name in ipairs({ "buffer_size", "group_size", "local_memory", "image_size", "slice_alignment" }) do
      assert.is_true(gpu.limits[name] >= 16, name)
    end
    assert.is_true(gpu.limits.group_count[3] >= 65535)
    assert.is_true(gpu.features.images)
    assert.is_true(
      gpu.extensions[gpu.backend == "cl" and "cl_khr_byte_addressable_store" or "GL_ARB_compute_shader"]
    )
    for name in pairs(gpu.extensions) do
      -- The SPIR-V extensions that a driver takes are listed beside its own.
      if not name:find("^SPV_") then
        assert.matches("^" .. gpu.backend .. "e?s?_", name:lower())
      end
    end
  end)

  it("counts the objects and bytes that are alive", function()
    support.collect()
    local before = gpu:stats()
    local buffer, image = gpu:buffer("float", 100), gpu:image("rgba8", { 10, 10 })
    assert.same({ objects = before.objects + 2, bytes = before.bytes + 800 }, gpu:stats())
    buffer:release()
    image:release()
    assert.same(before, gpu:stats())
  end)

  it("has fields that cannot be set, and methods that need a colon", function()
    raises("argument", "cannot be set", function()
      gpu.name = "mine"
    end)
    raises("argument", "colon", function()
      gpu.buffer("float", 1)
    end)
  end)
end)
