local cs = require "computeshader"
local support = require "spec.support"

local raises = support.raises

support.on_each_backend("a buffer", function(gpu)
  it("starts as zeros, and knows its type and size", function()
    local buffer = gpu:buffer("float", 3)
    assert.same({ "userdata", 3, "float", 12 }, { type(buffer), #buffer, buffer.type, buffer.size })
    assert.equal(("\0"):rep(12), buffer:read())
  end)

  it("is zeroed even where it reuses memory", function()
    gpu:buffer("uint8", ("x"):rep(1001)):release()
    assert.equal(("\0"):rep(1001), gpu:buffer("uint8", 1001):read())
  end)

  it("may be empty", function()
    for _, contents in ipairs({ 0, {}, "" }) do
      local buffer = gpu:buffer("vec3", contents)
      buffer:fill({ 1, 2, 3 })
      buffer:write({})
      buffer:copy(buffer)
      assert.same(
        { "", {}, "", 0 },
        { buffer:read(), buffer:totable(), buffer:read_async():read(), #buffer:slice(0, 0) }
      )
    end
  end)

  it("says what it holds", function()
    assert.equal("Buffer(float[3]: 2, 4.5, 6)", tostring(gpu:buffer("float", { 2, 4.5, 6 })))
    assert.equal("Buffer(int[9]: 0, 0, 0, 0, 0, 0, 0, 0, ...)", tostring(gpu:buffer("int", 9)))
    assert.equal("Buffer(vec2[1]: {1, 2})", tostring(gpu:buffer("vec2", { { 1, 2 } })))
    assert.equal("Buffer(int[0])", tostring(gpu:buffer("int", 0)))
    assert.equal(
      "Buffer(struct{a}[1]: {a = 7})",
      tostring(gpu:buffer(cs.struct { { "a", "int" } }, { { a = 7 } }))
    )
  end)

  it("reads and writes ranges, counted in elements from 0", function()
    local buffer = gpu:buffer("int", { 1, 2, 3, 4, 5 })
    buffer:write({ 20, 30 }, { offset = 1 })
    buffer:write(gpu:pack("int", 50), { offset = 4 })
    assert.same({ 1, 20, 30, 4, 50 }, buffer:totable())
    assert.same({ 30, 4 }, buffer:totable({ offset = 2, count = 2 }))
    assert.equal(gpu:pack("int", 50), buffer:read({ offset = 4 }))
    assert.equal(20, buffer:get(1))
  end)

  it("carries megabytes whole, across the pieces of a transfer", function()
    local bytes = table.concat(support.list(251, string.char)):rep(150001)
    local buffer = gpu:buffer("uint8", bytes)
    assert.is_true(bytes == buffer:read())
    assert.is_true(bytes:sub(4, -3) == buffer:read({ offset = 3, count = #bytes - 5 }))
    buffer:write(bytes:sub(1, -8), { offset = 7 })
    assert.is_true(bytes:sub(1, 7) .. bytes:sub(1, -8) == buffer:read_async():read())
  end)

  it("fills with a value of any size", function()
    local Odd = cs.struct { { "a", "float" }, { "b", "int" }, { "c", "uint" } }
    for spec, value in pairs({
      uint8 = 7,
      int16 = -2,
      double = 0.1,
      vec3 = { 1, 2, 3 },
      [Odd] = { a = 1, b = -2, c = 3 },
    }) do
      local buffer = gpu:buffer(spec, 13)
      local zero = buffer:get(0)
      buffer:fill(value, { offset = 1, count = 11 })
      local expected = support.list(13, function(i)
        return (i == 0 or i == 12) and zero or value
      end)
      assert.same(expected, buffer:totable())
    end
  end)

  it("fills tens of megabytes between any two elements", function()
    local count = 2 ^ 24 + 11
    local buffer = gpu:buffer("uint16", count)
    buffer:fill(258, { offset = 3, count = count - 5 })
    assert.is_true(buffer:read() == ("\0"):rep(6) .. ("\2\1"):rep(count - 5) .. ("\0"):rep(4))
  end)

  it("takes a write straight after a fill", function()
    for _, length in ipairs({ 1, 2, 7, 64, 1001, 100000 }) do
      local buffer = gpu:buffer("uint8", ("a"):rep(length))
      assert.equal(("a"):rep(length), buffer:read())
      buffer:fill(1)
      buffer:write("z", { offset = length - 1 })
      assert.equal(("\1"):rep(length - 1) .. "z", buffer:read())
    end
  end)

  it("keeps a short write that follows a long fill", function()
    local buffer = gpu:buffer("float", 100000)
    for _, offset in ipairs({ 0, 9, 99999 }) do
      buffer:fill(1)
      buffer:write({ 5 }, { offset = offset })
      assert.equal(5, buffer:get(offset))
    end
  end)

  it("keeps fills, writes and copies in order, on any bytes", function()
    local random = support.random(3)
    for turn = 1, 60 do
      local length, word = random(1, 40) ^ random(1, 3), random(1, 2) == 1 and 4 or 1
      length = length + (turn % 4 == 0 and 3e6 or 0) -- large ones take other paths
      local model = ("\0"):rep(length * word)
      local buffer = gpu:buffer(word == 4 and "uint" or "uint8", random(1, 2) == 1 and length or model)
      for _ = 1, random(1, 6) do
        local offset, how, byte = random(0, length - 1), random(1, 3), random(1, 255)
        local count = random(1, length - offset)
        local from, bytes = random(0, length - count), string.char(byte):rep(count * word)
        if how == 1 then
          buffer:fill(word == 4 and byte * 0x01010101 or byte, { offset = offset, count = count })
        elseif how == 2 then
          buffer:write(bytes, { offset = offset })
        else
          buffer:copy(buffer, { offset = offset, source_offset = from, count = count })
          bytes = model:sub(from * word + 1, (from + count) * word)
        end
        model = model:sub(1, offset * word) .. bytes .. model:sub((offset + count) * word + 1)
      end
      assert.is_true(model == buffer:read(), "the buffer differs from its model")
    end
  end)

  it("is whole at both ends and in the middle when it has over 64 MiB", function()
    local count = 2 ^ 24 + 12345
    local large, other = gpu:buffer("int", count), gpu:buffer("int", count)
    local number = gpu:kernel({ "int[]" }, "function(y) y[global_id(0)] = y[global_id(0)] + global_id(0) end")
    number:run(large, { large })
    large:write({ -1, -2 }, { offset = count - 2 })
    other:copy(large, { offset = 1, count = count - 1 })
    other:slice(2 ^ 23, 3):fill(7)
    assert.same({ 0, 0, 1 }, other:totable({ count = 3 }))
    assert.same({ 2 ^ 23 - 2, 7, 7, 7, 2 ^ 23 + 2 }, other:totable({ offset = 2 ^ 23 - 1, count = 5 }))
    assert.same({ count - 3, -1 }, other:totable({ offset = count - 2 }))
    large:release()
    other:release()
  end)

  it("fills and copies megabytes of wide elements, up to their last", function()
    local count = 300001
    local source, target = gpu:buffer("ivec4", count), gpu:buffer("ivec4", count)
    source:fill({ 1, 2, 3, 4 }, { offset = 1 })
    source:write({ { 5, 6, 7, 8 } }, { offset = count - 3 })
    target:copy(source, { offset = 1, count = count - 2 })
    local zero, filled, last =
      ("\0"):rep(16), gpu:pack("ivec4", { 1, 2, 3, 4 }), gpu:pack("ivec4", { 5, 6, 7, 8 })
    assert.is_true(zero:rep(2) .. filled:rep(count - 4) .. last .. zero == target:read())
  end)

  it("takes long lists of plain numbers exactly, and finds the one at fault", function()
    for _, name in ipairs({ "float", "double", "int", "uint", "uint8" }) do
      local list = support.list(3000, function(i)
        return i % 256
      end)
      assert.same(list, gpu:buffer(name, list):totable())
      list[2999] = name:find("int") and 2 ^ 32 or "1"
      raises("argument", "element 2999", function()
        gpu:buffer(name, list)
      end)
    end
    local nans = gpu:buffer("float", ("\255"):rep(12000)):totable()
    assert.is_true(type(nans[3000]) == "number" and nans[3000] ~= nans[3000])
  end)

  it("copies on the device, over itself too", function()
    local a, b = gpu:buffer("int", { 1, 2, 3, 4, 5 }), gpu:buffer("int", 6)
    b:copy(a, { offset = 1 })
    assert.same({ 0, 1, 2, 3, 4, 5 }, b:totable())
    a:copy(a, { offset = 1, count = 4 })
    assert.same({ 1, 1, 2, 3, 4 }, a:totable())
    b:copy(b:slice(1, 5), { source_offset = 1 })
    assert.same({ 2, 3, 4, 5, 4, 5 }, b:totable())
    raises("argument", "24 bytes", function()
      a:copy(b)
    end)
    raises("argument", "does not convert", function()
      a:copy(gpu:buffer("float", 5))
    end)
  end)

  it("shares its memory with slices, which keep it alive", function()
    local whole = gpu:buffer("int", { 1, 2, 3, 4, 5 })
    local inner = whole:slice(1, 4):slice(1, 2)
    inner:fill(9)
    assert.same({ 1, 2, 9, 9, 5 }, whole:totable())
    whole:release()
    support.collect()
    assert.same({ 9, 9 }, inner:totable())
  end)

  -- On NVIDIA a short read is over once every word of its target has changed from this one.
  it("gives back any word, at any offset, straight after it is written", function()
    local buffer = gpu:buffer("uint8", 12)
    for _, word in ipairs({ "\201\163\214\255", "abcd", "\201\163\214\255" }) do
      local bytes = word .. "1234" .. word
      for offset = 0, 8 do
        local range = { offset = offset, count = 4 - offset % 2 }
        buffer:fill(0)
        buffer:write(bytes)
        assert.equal(bytes:sub(offset + 1, offset + range.count), buffer:read(range))
        assert.equal(bytes:sub(offset + 1, offset + range.count), buffer:read_async(range):read())
      end
    end
  end)

  it("holds in a readback the contents as of the call", function()
    local buffer = gpu:buffer("int", { 1, 2, 3 })
    local first = buffer:read_async()
    buffer:fill(7)
    local second = buffer:read_async({ offset = 1 })
    buffer:release()
    assert.same({ { 7, 7 }, { 1, 2, 3 } }, { second:totable(), first:totable() })
    assert.is_true(first:ready())
    assert.equal(12, #first:read())
    first:release()
    raises("lifetime", "released", function()
      first:read()
    end)
  end)

  it("holds in a readback more than is ever pinned", function()
    local bytes = ("0123456789abcdef"):rep(2 ^ 22) .. "tail"
    local buffer = gpu:buffer("uint8", bytes)
    local readback = buffer:read_async()
    buffer:fill(0)
    assert.is_true(bytes == readback:read())
  end)

  it("refuses ranges outside it, never wrapping, and changes nothing", function()
    local buffer = gpu:buffer("int", { 1, 2, 3 })
    for _, bad in ipairs({
      -1,
      4,
      0.5,
      2 ^ 31,
      2 ^ 32,
      2 ^ 62,
      2 ^ 63,
      2 ^ 64,
      math.huge,
      0 / 0,
      "1",
      math.maxinteger,
    }) do
      for _, action in ipairs({
        { "read", { offset = bad } },
        { "totable", { count = bad } },
        { "get", bad },
        { "slice", bad, 1 },
        { "slice", 1, bad },
        { "fill", 0, { offset = 1, count = bad } },
        { "write", { 9 }, { offset = bad } },
        { "copy", buffer, { source_offset = bad } },
      }) do
        raises("argument", {}, function()
          buffer[action[1]](buffer, action[2], action[3])
        end)
      end
    end
    raises("argument", "element 3", function()
      buffer:write({ 7, 8, "nine" })
    end)
    raises("argument", "4 elements", function()
      buffer:write({ 7, 8, 9, 10 })
    end)
    raises("argument", "5 bytes", function()
      buffer:write("12345")
    end)
    raises("argument", "list", function()
      buffer:write({ x = 1 })
    end)
    raises("argument", "list", function()
      buffer:write({ [0] = 7, 8 })
    end)
    assert.same({ 1, 2, 3 }, buffer:totable())
  end)

  it("is refused at once beyond the device's limit", function()
    for _, count in ipairs({ gpu.limits.buffer_size, 2 ^ 52 }) do
      raises("memory", "limits.buffer_size", function()
        gpu:buffer("mat4", count)
      end)
    end
  end)

  it("refuses an unknown option, and names the nearest", function()
    raises("argument", { '"ofset"', 'did you mean "offset"' }, function()
      gpu:buffer("int", 1):read({ ofset = 0 })
    end)
  end)

  it("takes only real pointers", function()
    for _, bad in ipairs({ 4096, "text", {}, io.stdout }) do
      raises("argument", "pointer", function()
        gpu:buffer("int", 1):read_into(bad, 4)
      end)
    end
  end)

  if support.is_luajit then
    it("reads into and writes from FFI memory", function()
      local ffi = require "ffi"
      local buffer, memory = gpu:buffer("int", { 1, 2, 3 }), ffi.new("int[?]", 3)
      buffer:read_into(memory, 12)
      assert.same({ 1, 2, 3 }, { memory[0], memory[1], memory[2] })
      buffer:write({ pointer = memory + 1, size = 8 })
      assert.same({ 2, 3, 3 }, buffer:totable())
      for pointer, bytes in pairs({
        [memory] = 16,
        [memory + 0] = 8,
        [ffi.cast("int *", 0)] = 12,
        [ffi.new("int", 9)] = 12,
      }) do
        raises("argument", {}, function()
          buffer:read_into(pointer, bytes)
        end)
      end
    end)
  end
end)
