local support = require "spec.support"

local raises = support.raises

support.on_each_backend("A readback", function(gpu)
  local function poll_until(count)
    local ran = 0
    while ran < count do
      ran = ran + gpu:poll()
    end
  end

  it("calls back from gpu:poll, even if it was dropped or read meanwhile", function()
    local buffer, seen = gpu:buffer("int", { 1, 2 }), {}
    local function note(readback, failure)
      seen[#seen + 1] = failure or readback:totable()
    end
    buffer:read_async():on_complete(note)
    buffer:fill(3)
    local early = buffer:read_async()
    early:on_complete(note)
    early:read()
    early:on_complete(note)
    support.collect()
    assert.same({}, seen)
    poll_until(3)
    assert.same({ { { 1, 2 }, { 3, 3 }, { 3, 3 } }, 0 }, { seen, gpu:poll() })
    early:release()
    raises("lifetime", "released", function()
      early:on_complete(note)
    end)
  end)

  it("can be one of tens of thousands that are freed together", function()
    -- While a kernel that can be stopped may be running, what is released waits to be freed.
    local flag, buffer, queue = gpu:buffer("int", 1), gpu:buffer("int", { 7 }), gpu:queue()
    gpu
      :kernel({ "int[]" }, "function(flag) while flag[0] == 1 do end end")
      :run(1, { flag }, { queue = queue })
    local readbacks = support.list(30000, function()
      return buffer:read_async()
    end)
    for _, readback in ipairs(readbacks) do
      readback:read()
    end
    gpu:finish()
    assert.equal(7, buffer:get(0))
  end)

  it("does not pass for an empty list", function()
    raises("argument", ":totable()", function()
      return gpu:buffer("int", 1):read_async()[1]
    end)
  end)

  it("refuses what is no memory, and keeps its bytes", function()
    local readback = gpu:buffer("int", { 7 }):read_async()
    raises("argument", "the pointer must be", function()
      readback:read_into("text", 4)
    end)
    assert.same({ 7 }, readback:totable())
  end)

  if support.is_luajit then
    it("hands its bytes over to the caller's memory", function()
      local buffer, memory = gpu:buffer("int", { 1, 2, 3 }), require("ffi").new("int[3]")
      local first, second = buffer:read_async({ count = 2 }), buffer:read_async({ offset = 2 })
      raises("argument", "room for 4", function()
        first:read_into(memory, 4)
      end)
      first:read_into(memory, 12)
      second:read()
      second:read_into(memory + 1, 4)
      assert.same({ 1, 3, 0 }, { memory[0], memory[1], memory[2] })
      raises("lifetime", "read_into has released", function()
        first:read()
      end)
    end)
  end
end)
