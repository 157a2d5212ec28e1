local feature = require "spec.support.feature"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local raises = support.raises

support.on_backend("cl", "sub-devices", function(gpu)
  local units, ways = gpu:info("max_compute_units"), gpu:info("partition_properties")
  local it_splits = feature(ways.equally and ways.counts and units > 1, "partitions")

  local function assert_works(part)
    local y = part:buffer("float", { 1, 2 })
    part:program(kernels.saxpy):run(y, { y, part:buffer("float", { 10, 20 }), 2 })
    assert.same({ 21, 42 }, y:totable())
  end

  it_splits("are Devices of equal parts", function()
    local each = math.floor(units / 2)
    local parts = gpu:partition({ equally = each })
    assert.equal(math.floor(units / each), #parts)
    for _, part in ipairs(parts) do
      assert.same(
        { each, { equally = each } },
        { part:info("max_compute_units"), part:info("partition_type") }
      )
      assert.equal(gpu, part:info("parent_device"))
      assert_works(part)
      raises("argument", "another device", function()
        part:buffer("int", 1):copy(gpu:buffer("int", 1))
      end)
      part:release()
    end
  end)

  it_splits("go by counts", function()
    local parts = gpu:partition({ counts = { 1, units - 1 } })
    assert.same({ 1, units - 1 }, { parts[1]:info("max_compute_units"), parts[2]:info("max_compute_units") })
    assert.same({ counts = { 1, units - 1 } }, parts[1]:info("partition_type"))
    assert_works(parts[2])
  end)

  it_splits("outlive their parent, and may be dropped at any time", function()
    local output, status = support.run_lua([[
      local cs = require "computeshader"
      for round = 1, 12 do
        local gpu = cs.open("cl")
        part = gpu:partition({ counts = { 1, 1 } })[round % 2 + 1]
        gpu:release()
        local data = part:buffer("int", 64)
        local program = part:program("kernel void k(global int *a) { a[get_global_id(0)] += 1; }")
        program:run(data, { data })
        assert(data:get(63) == 1)
        program:run(data, { data })
      end]])
    assert.same({ "", 0 }, { output, status })
  end)

  it_splits("may be released as soon as their work is done #long #pocl", function()
    -- The driver's threads must lose the race for a core, and freed memory must show.
    local script = [[
      local gpu = require("computeshader").open("cl")
      for round = 1, 400 do
        local parts = gpu:partition({ counts = { 1, 1 } })
        local data = parts[round % 2 + 1]:buffer("int", 64)
        data:fill(round)
        assert(data:get(63) == round)
        parts[1]:release()
        parts[2]:release()
      end]]
    local prefix = "MALLOC_PERTURB_=165 GLIBC_TUNABLES=glibc.malloc.tcache_count=0 taskset -c 0"
    assert.same({ "", 0 }, { support.run_lua(script, prefix) })
  end)

  it("refuse what cannot be", function()
    for fragment, how in pairs({
      ["takes one of"] = { equally = 1, counts = { 1 } },
      ['did you mean "equally"'] = { equal = 1 },
      ["from 1 to " .. units] = { equally = units + 1 },
      ["in all"] = { counts = { units, 1 } },
      ["must list 1 to"] = { counts = {} },
      ['did you mean "numa"'] = { affinity = "NUMA" },
    }) do
      raises("argument", fragment, function()
        gpu:partition(how)
      end)
    end
    if not gpu:info("partition_affinity_domain").l4_cache then
      raises("unsupported", "l4_cache", function()
        gpu:partition({ affinity = "l4_cache" })
      end)
    end
    raises("unsupported", 'cs.open("cl")', function()
      support.device("gl"):partition({ equally = 1 })
    end)
  end)
end)
