-- OpenGL lets runs overlap where neither touches what the other writes. Only a GPU shows a missing barrier.
local lang = require "computeshader.lang"
local support = require "spec.support"

local global_id = lang.global_id

support.on_each_backend("A quick run after a slow one", function(gpu)
  local TURNS = gpu.type == "gpu" and not support.stand_in and 200000 or 10

  -- It reads late and writes late. With no checks it shares no buffer for reports with other runs.
  local slow = gpu:kernel({ "float[]", "float[]", "int" }, function(to, from, turns)
    local wait = 0.5
    for _ = 1, turns do
      wait = wait * wait
    end
    to[0] = from[math.floor(wait)] + 1
  end, { unchecked = true })
  local quick = gpu:kernel({ "float[]", "float[]" }, function(to, from)
    to[0] = from[0] * 10
  end, { unchecked = true })

  local function buffers()
    local a, b, c = gpu:buffer("float", { 1 }), gpu:buffer("float", { 2 }), gpu:buffer("float", { 3 })
    local spare = gpu:buffer("float", 1)
    slow:run(1, { spare, a, 1 }) -- so that no build comes between the runs
    quick:run(1, { spare, a })
    gpu:finish()
    return a, b, c
  end

  it("reads what that wrote", function()
    local a, b, c = buffers()
    slow:run(1, { b, c, TURNS })
    quick:run(1, { a, b })
    assert.equal(40, a:get(0))
  end)

  it("does not change what that has yet to read", function()
    local a, b, c = buffers()
    slow:run(1, { b, a, TURNS })
    quick:run(1, { a, c })
    assert.same({ 30, 2 }, { a:get(0), b:get(0) })
  end)

  it("has the last word where both write", function()
    local a, b, c = buffers()
    slow:run(1, { b, a, TURNS })
    quick:run(1, { b, c })
    assert.equal(30, b:get(0))
  end)

  it("follows it through a slice, and past many runs that do not", function()
    local a, _, c = buffers()
    local step = gpu.limits.slice_alignment / 4
    local whole, parts = gpu:buffer("float", 41 * step), {}
    for i = 0, 40 do
      parts[i] = whole:slice(i * step, 1)
      quick:run(1, { parts[i], a })
    end
    for _, others in ipairs({ 0, 3, 14, 15, 16, 40 }) do
      whole:fill(0)
      slow:run(1, { parts[0], c, TURNS })
      for i = 1, others do
        quick:run(1, { parts[i], c })
      end
      quick:run(1, { a, whole })
      assert.same({ 40, others > 0 and 30 or 0 }, { a:get(0), whole:get(step) })
    end
  end)

  it("may be a copy, a fill or a write", function()
    local a, b, c = buffers()
    slow:run(1, { b, c, TURNS })
    a:copy(b)
    slow:run(1, { b, c, TURNS })
    c:fill(7)
    assert.same({ 4, 4 }, { a:get(0), b:get(0) })
    slow:run(1, { b, c, TURNS })
    b:write({ 5 })
    assert.equal(5, b:get(0))
  end)

  it("sees an image that it wrote, whichever was bound before", function()
    local step = gpu:kernel({ "image2d", "image2d", "int" }, function(to, from, turns)
      local x, y = global_id()
      local wait = 0.5
      for _ = 1, turns do
        wait = wait * wait
      end
      to:set(x, y, from:get(x, y) + 1 + math.floor(wait))
    end, { unchecked = true })
    local images = support.list(3, function()
      return gpu:image("r32f", { 1, 1 })
    end)
    for turn = 1, 12 do
      local from, to = images[1 + turn % 3], images[1 + (turn + 1) % 3]
      step:run(to, { to, from, turn % 2 == 0 and TURNS or 1 })
      if turn == 7 then
        gpu:image("r32f", { 1, 1 }):release()
        step:run(to, { to, from, 1 })
      end
    end
    assert.same({ 12 }, images[2]:totable())
  end)
end)
