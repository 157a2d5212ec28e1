-- What needs PoCL 7. `make test-remote` installs it and names its folder.
local support = require "spec.support"

local prefix, quote = os.getenv("SPEC_POCL_PREFIX"), support.quote

-- A network of its own, with nothing but loopback.
local function find_unshare()
  for _, command in ipairs({ "unshare -n", "unshare -rn" }) do
    if select(2, support.shell(command .. " true")) == 0 then
      return command
    end
  end
end

describe("PoCL 7 #pocl", function()
  if not prefix then
    return pending("runs under `make test-remote`")
  end

  local unshare = find_unshare()
  if not unshare then
    pending("draws tiles.lua's picture over two servers (this system refuses `unshare -n`)")
  else
    it("draws tiles.lua's picture over two servers", function()
      support.in_folder({}, function(folder)
        assert.equal(0, select(2, support.run_example("tiles.lua", "3", "cl", folder)))
        local alone = support.read_file(folder .. "/tiles.png")
        os.remove(folder .. "/tiles.png")
        local output, status = support.shell(
          ("cd %s && COMPUTESHADER_DEVICE=cl %s %s %s timeout 120 %s %s 3"):format(
            quote(folder),
            unshare,
            quote(support.root .. "/spec/opencl/two_servers.sh"),
            quote(prefix),
            support.interpreter,
            quote(support.root .. "/examples/tiles.lua")
          )
        )
        assert.equal(0, status, output)
        assert.equal(2, select(2, output:gsub("[1-9]%d* tiles on", "")), output)
        assert.is_true(alone == support.read_file(folder .. "/tiles.png"))
      end)
    end)
  end

  -- Packages of PoCL list its built-in kernels but leave out their source, which it looks for beside its library.
  it("runs built-in kernels", function()
    local source = [[
      kernel void pocl_add_i8(global const char *a, global const char *b, global char *sum) {
        sum[get_global_id(0)] = a[get_global_id(0)] + b[get_global_id(0)];
      }]]
    local folder = support.shell("mktemp -d"):gsub("\n$", "")
    local script =
      "cd %s && p=%s && mkdir -p lib share/pocl && ln -s $p/lib/* lib && ln -s $p/share/pocl/* share/pocl"
    support.shell(script:format(quote(folder), quote(prefix)))
    support.write_file(folder .. "/own.icd", folder .. "/lib/libpocl.so.2")
    support.write_file(folder .. "/share/pocl/common_builtin_kernels.cl", source)
    local output = support.run_lua(
      [[
      local gpu = require("computeshader").open("cl")
      local program, sum = gpu:program({ builtin = { "pocl.add.i8", "pocl.add.i8" } }), gpu:buffer("int8", 2)
      program:run(2, { gpu:buffer("int8", { 1, 2 }), gpu:buffer("int8", { 10, -20 }), sum })
      print(program, sum, pcall(program.binary, program))
      program = gpu:program({ builtin = "pocl.add.i8 (global const char *a, global const char *b, global char *c)" })
      program:run(2, { a = sum, b = sum, c = sum })
      print(program:kernel(), sum)]],
      "OCL_ICD_VENDORS=" .. quote(folder)
    )
    support.shell("rm -rf " .. quote(folder))
    assert.matches("Program(built-in: pocl.add.i8)\tBuffer(int8[2]: 11, -18)\tfalse", output, 1, true)
    assert.matches("unsupported error", output)
    assert.matches("(a: int8[], b: int8[], c: int8[]))\tBuffer(int8[2]: 22, -36)", output, 1, true)
  end)
end)
