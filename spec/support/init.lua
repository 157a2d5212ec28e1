-- What the specs share.
local assert = require "luassert"
local busted = require "busted"
local cs = require "computeshader"

local support = {}

-- The stand-ins for GPUs in spec/gpus have one backend each, and the speed of a CPU.
support.stand_in = os.getenv("SPEC_STAND_IN")
support.BACKENDS = support.stand_in and { os.getenv("SPEC_BACKEND") } or { "cl", "gl" }
support.is_luajit = rawget(_G, "jit") ~= nil
-- The specs run there only under Wine: see spec/support/wine.
support.is_windows = package.config:sub(1, 1) == "\\"
support.interpreter = support.is_luajit and "luajit" or "lua5.4"
support.unpack = table.unpack or unpack

local devices = {}

-- The device that all specs of a backend use. SPEC_CL_DEVICE and SPEC_GL_DEVICE choose one by name.
function support.device(backend)
  local name = os.getenv("SPEC_" .. backend:upper() .. "_DEVICE")
  devices[backend] = devices[backend] or cs.open({ backend = backend, name = name })
  return devices[backend]
end

-- Finalizers free objects that free others, so one cycle is not enough.
function support.collect()
  for _ = 1, 3 do
    collectgarbage()
  end
end

-- Describes `body(gpu)` for one backend, and fails each spec that leaves an object alive.
function support.on_backend(backend, title, body)
  if support.stand_in and backend ~= support.BACKENDS[1] then
    return
  end
  busted.describe(title .. " on " .. backend, function()
    local gpu, before = support.device(backend), nil
    busted.before_each(function()
      before = gpu:stats()
    end)
    busted.after_each(function()
      gpu:finish()
      -- LuaJIT's traces keep alive the closures that they were compiled for.
      if support.is_luajit and gpu:stats().objects > before.objects then
        jit.flush()
      end
      for _ = 1, 4 do
        if gpu:stats().objects > before.objects then
          collectgarbage()
        end
      end
      assert.is_true(gpu:stats().objects <= before.objects, "the spec leaked an object")
    end)
    body(gpu)
  end)
end

function support.on_each_backend(title, body)
  for _, backend in ipairs(support.BACKENDS) do
    support.on_backend(backend, title, body)
  end
end

-- Asserts that `action` raises an error of that kind at a spec's line, which holds each of the fragments.
function support.raises(kind, fragments, action)
  local ok, message = pcall(function()
    action()
  end)
  assert.is_false(ok, "expected a " .. kind .. " error")
  assert.matches("^[^\n]-%.lua:%d+: " .. kind .. " error: ", message)
  assert.does_not_match("^[^\n:]*lua/computeshader[/\\]", message)
  for _, fragment in ipairs(type(fragments) == "table" and fragments or { fragments }) do
    assert.matches(fragment, message, 1, true)
  end
  return message
end

function support.assert_near(expected, found, tolerance)
  if type(expected) ~= "table" then
    return assert.near(expected, found, tolerance)
  end
  assert.equal(#expected, #found)
  for key, value in pairs(expected) do
    support.assert_near(value, found[key], tolerance)
  end
end

-- `{ f(0), ..., f(count - 1) }`
function support.list(count, f)
  local list = {}
  for i = 1, count do
    list[i] = f(i - 1)
  end
  return list
end

-- `random(least, most)`, the same on every Lua.
function support.random(seed)
  local state = seed % 2147483646 + 1
  return function(least, most)
    state = state * 48271 % 2147483647
    return least + math.floor(state / 2147483647 * (most - least + 1))
  end
end

--- How often `action` calls a module's function.
function support.count_calls(module, name, action)
  local original, count = module[name], 0
  module[name] = function(...)
    count = count + 1
    return original(...)
  end
  local ok, failure = pcall(action)
  module[name] = original
  assert(ok, failure)
  return count
end

function support.quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

-- Returns a shell command's output, with its errors, and its exit status.
function support.shell(command)
  local pipe = io.popen("(" .. command .. ') 2>&1; echo "status $?"')
  local output = pipe:read("*a")
  pipe:close()
  local text, status = output:match("^(.*)status (%d+)\n$")
  return text, tonumber(status)
end

support.root = support.shell("pwd"):gsub("\n$", "")

support.build = (os.getenv("BUILD_ROOT") or "build") .. "/" .. support.interpreter

-- The test double built from spec/doubles/<name>.c.
function support.double(name)
  if support.is_windows and not name:find("^cl_") then
    return ("%s/%s.dll"):format(os.getenv("SPEC_DOUBLES"), name)
  end
  return ("%s/%s/doubles/%s.so"):format(support.root, support.build, name)
end

-- The functions of libepoxy that the gl module calls, by their symbols.
function support.epoxy_calls()
  local build = support.is_windows and os.getenv("SPEC_BUILD") .. "/" .. support.interpreter or support.build
  local names, command = {}, "nm -u %s/objects/gl/*.o | grep -o 'epoxy_.*' | sort -u"
  for name in support.shell(command:format(support.quote(build))):gmatch("%S+") do
    names[#names + 1] = name
  end
  return names
end

function support.write_file(path, contents)
  local file = assert(io.open(path, "wb"))
  file:write(contents)
  file:close()
end

function support.read_file(path)
  local file = assert(io.open(path, "rb"))
  local contents = file:read("*a")
  file:close()
  return contents
end

-- Calls `body(folder)` with a fresh folder of an awkward name, holding `files`, and removes it.
function support.in_folder(files, body)
  local parent = support.shell("mktemp -d"):gsub("\n$", "")
  local folder = parent .. "/my kernels (100%) \195\169"
  support.shell("mkdir " .. support.quote(folder))
  for name, contents in pairs(files) do
    support.shell("mkdir -p " .. support.quote(folder .. "/" .. (name:match("^(.*)/") or "")))
    support.write_file(folder .. "/" .. name, contents)
  end
  local ok, problem = pcall(body, folder)
  support.shell("rm -rf " .. support.quote(parent))
  if not ok then
    error(problem, 0)
  end
end

-- Runs Lua code in a process of its own. `prefix` goes before the command: variables, or a wrapper.
function support.run_lua(code, prefix)
  return support.shell(
    ("%s timeout 300 %s -e %s"):format(prefix or "", support.interpreter, support.quote(code))
  )
end

-- Runs an example in `folder`, on one backend.
function support.run_example(name, arguments, backend, folder)
  local script = support.quote(support.root .. "/examples/" .. name)
  local format = "cd %s && COMPUTESHADER_DEVICE=%s timeout 300 %s %s %s"
  return support.shell(format:format(support.quote(folder), backend, support.interpreter, script, arguments))
end

-- For use in `run_lua`: defines `resident()`, the process's memory in MiB.
support.RESIDENT = [[
  local function resident()
    local file = io.open("/proc/self/status")
    local kilobytes = file:read("*a"):match("VmRSS:%s*(%d+)")
    file:close()
    return kilobytes / 1024
  end
]]

return support
