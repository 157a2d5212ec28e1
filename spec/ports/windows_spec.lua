-- What only Windows has. `make test-windows` runs these under Wine.
local support = require "spec.support"

if not support.is_windows then
  return
end

local files = require "computeshader.base.files"

-- No code page has all of these letters.
local NAME = "é дом 地図"

-- Runs code in an interpreter as users have it, whose io library knows no UTF-8. It gets `folder`, with a drive.
local function run_stock(folder, code)
  local path = folder:match("^(.*/)") .. "script.lua"
  local opening = 'local cs, folder, name = require "computeshader", %q, %q\n'
  support.write_file(path, opening:format("Z:" .. folder:gsub("/", "\\") .. "\\", NAME) .. code)
  local output, status =
    support.shell(("SPEC_STOCK_INTERPRETER= %s %s"):format(support.interpreter, support.quote(path)))
  assert.equal(0, status, output)
  return output
end

describe("a path on Windows", function()
  it("keeps its drive or its server", function()
    for _, case in ipairs({
      { "C:\\game\\kernels\\", "..\\common\\.\\a.h", "C:/game/common/a.h" },
      { "C:\\game", "D:\\a.h", "D:/a.h" },
      { "kernels", "c:/a.h", "c:/a.h" },
      { "C:", "a.h", "C:a.h" },
      { "\\\\server\\share\\game\\", "../a.h", "//server/share/a.h" },
      { "\\\\?\\C:\\game\\", "a.h", "C:/game/a.h" },
      { "\\\\?\\UNC\\server\\share\\", "a.h", "//server/share/a.h" },
    }) do
      assert.equal(case[3], files.join(case[1], case[2]))
    end
    assert.equal("C:\\game/kernels\\", files.folder("C:\\game/kernels\\a.cl"))
    assert.equal("C:", files.folder("C:a.cl"))
  end)

  it("may be UTF-8 for sources, headers and pictures, which a second save replaces", function()
    local sources = {
      [NAME .. "/seven.cl"] = '#include "..\\'
        .. NAME
        .. '.h"\r\nkernel void seven(global int *a) { a[0] = SEVEN; }',
      [NAME .. ".h"] = "#define SEVEN 7\r\n",
    }
    support.in_folder(sources, function(folder)
      local output = run_stock(
        folder,
        [[
        print(io.open(folder .. name .. ".h") == nil)
        local gpu = cs.open("cl")
        local a = gpu:buffer("int", 1)
        gpu:load(folder .. name .. "\\seven.cl"):run(1, { a })
        for _, bytes in ipairs({ "abcd", "\r\n\26\0" }) do
          gpu:image("rgba8", { 1, 1 }, { data = bytes }):save(folder .. name .. ".png")
        end
        print(a, gpu:load_image(folder .. name .. ".png"):read():byte(1, 4))]]
      )
      assert.equal("true\nBuffer(int[1]: 7)\t13\t10\t26\t0\n", output)
      assert.equal(
        ("%s\n%s.h\n%s.png\n"):format(NAME, NAME, NAME),
        (support.shell("ls " .. support.quote(folder)))
      )
    end)
  end)

  it("may be in the system's code page, as a script's arguments are", function()
    support.in_folder({ ["é.cl"] = "kernel void found(global int *a) {}" }, function(folder)
      local code = [[print(cs.open("cl"):load(folder:gsub("é", "\233") .. "\233.cl"):kernel().name)]]
      assert.equal("found\n", run_stock(folder, code))
    end)
  end)

  it("may be longer than 260 characters", function()
    local deep = ("d"):rep(150) .. "/" .. ("e"):rep(150)
    support.in_folder({}, function(folder)
      support.shell("mkdir -p " .. support.quote(folder .. "/" .. deep))
      local path = ("Z:%s/%s/file"):format(folder, deep)
      assert.is_true(files.write(path, "text"))
      assert.equal("text", files.read(path))
    end)
  end)
end)

describe("the doctor on Windows", function()
  local function report(variables)
    local code = 'cs = require "computeshader" print(#cs.devices("cl"), #cs.devices("gl")) print(cs.doctor())'
    local output, status = support.run_lua(code, variables)
    assert.equal(0, status, output)
    assert.does_not_match("Debian", output)
    return output
  end

  it("says where OpenCL comes from, and OpenGL works without it", function()
    assert.matches("^0\t1\n.*OpenCL.dll comes with the graphics driver", report("WINEDLLOVERRIDES=opencl=d"))
    assert.matches("^0\t1\n.*OpenCL.dll comes with the graphics driver", report("OCL_ICD_VENDORS=/absent"))
  end)

  it("names the driver to install where OpenGL is too old, and OpenCL works without it", function()
    local output = report("MESA_GL_VERSION_OVERRIDE=2.1")
    assert.matches("^1\t0\n.*does not offer OpenGL 4.3.*install the graphics driver", output)
  end)
end)

-- scripts/packages.txt says what goes wrong without it, about once in 2,000 starts.
describe("Wine's preloader", function()
  it("starts each program that a spec starts", function()
    local code = [[os.execute("readlink /proc/$SPEC_PROCESS/exe")]]
    assert.matches("preloader", (support.run_lua(code)))
    support.in_folder({}, function(folder)
      local path = folder .. "/loader"
      os.execute(("%s -e %s >%s"):format(support.interpreter, support.quote(code), support.quote(path)))
      assert.matches("preloader", support.read_file(path))
    end)
  end)
end)
