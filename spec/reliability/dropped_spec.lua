-- An object that the script has dropped stays in weak tables until its finalizer runs, which can be at any moment.
local support = require "spec.support"

-- Calls `work` while the finalizer of what `make` returns is due, and runs that at one of the calls in it.
local function finalize_at(chosen, make, work)
  local weak, calls = setmetatable({}, { __mode = "v" }), 0
  local function drop()
    weak[1] = make()
  end
  support.collect()
  drop()
  while weak[1] do
    collectgarbage("step")
  end
  collectgarbage("stop")
  debug.sethook(function()
    calls = calls + 1
    if calls == chosen then
      collectgarbage()
    end
  end, "c")
  local ok, problem = pcall(work)
  debug.sethook()
  collectgarbage("restart")
  assert(ok, problem)
  return calls
end

support.on_each_backend("a finalizer that runs in the midst", function(gpu)
  it("of gpu:finish does not make it raise", function()
    local cells = gpu:buffer("int", 64)
    local function make()
      local queue = gpu:queue()
      cells:fill(1, { queue = queue })
      return queue
    end
    for chosen = 1, 20 do
      assert.has_no.errors(function()
        finalize_at(chosen, make, function()
          gpu:finish()
        end)
      end)
    end
  end)

  it("of program:reload leaves it working, and leaks nothing", function()
    local name = "set." .. gpu.shading_language
    local template = gpu.backend == "cl" and "kernel void set(global int *cells) { cells[0] = %d; }"
      or "layout(local_size_x = 1) in; buffer A { int cells[]; }; void main() { cells[0] = %d; }"
    support.in_folder({ [name] = template:format(0) }, function(folder)
      local program, cells = gpu:load(folder .. "/" .. name), gpu:buffer("int", 1)
      local function reload(value, chosen)
        support.write_file(folder .. "/" .. name, template:format(value))
        local calls = finalize_at(chosen, function()
          return program:kernel()
        end, function()
          assert(program:reload())
        end)
        program:run(1, { cells })
        assert.equal(value, cells:get(0))
        return calls
      end
      reload(1, 0)
      -- Its kernels are replaced last.
      local calls = reload(0, 0)
      for round = 1, 30 do
        reload(round % 2, calls - 8 * round)
      end
    end)
  end)
end)
