local cs = require "computeshader"
local lang = require "computeshader.lang"
local support = require "spec.support"

local Vertex = cs.struct { { "item", "int" }, { "corner", "float" } }

local function emit(vertices, count, places)
  local i = lang.global_id(0)
  if i % 2 == 1 then
    places[i] = lang.append(vertices, count, { item = i, corner = 0 }, { item = i, corner = 1 })
  end
end

support.on_each_backend("append", function(gpu)
  for _, unchecked in ipairs({ false, true }) do
    it(
      "keeps an item's values together, and stops at the end" .. (unchecked and ", unchecked" or ""),
      function()
        local types = { cs.array(Vertex), unchecked and "uint[]" or "int[]", "int[]" }
        local kernel = gpu:kernel(types, emit, { unchecked = unchecked })
        local vertices, places = gpu:buffer(Vertex, 1000), gpu:buffer("int", 1000)
        local count = gpu:buffer(unchecked and "uint" or "int", 1)
        kernel:run(1000, { vertices, count, places })
        assert.equal(1000, count:get(0))
        local list, firsts = vertices:totable(), places:totable()
        for i = 1, 999, 2 do
          local at = firsts[i + 1]
          assert.same({ { item = i, corner = 0 }, { item = i, corner = 1 } }, { list[at + 1], list[at + 2] })
        end
        vertices:fill({ item = -1, corner = -1 })
        count:fill(0)
        support.raises("kernel", { "append_spec.lua", "'vertices' is full", "101 elements" }, function()
          kernel:run(1000, { vertices:slice(0, 101), count, places })
          gpu:finish()
        end)
        assert.equal(100, count:get(0))
        for i, vertex in ipairs(vertices:totable()) do
          assert.equal(i <= 100 and (i - 1) % 2 or -1, vertex.corner)
        end
      end
    )
  end

  it("refuses what is no list or no count", function()
    for text, message in pairs({
      ["append(1, count, 1)"] = "takes a buffer first",
      ["append(list, list, 1)"] = "whose element 0 counts",
      ["append(count, count, 1)"] = "whose element 0 counts",
      ["append(list, count, vec2(1))"] = "an element of",
    }) do
      support.raises("compile", message, function()
        gpu:kernel({ "float[]", "int[]" }, ("function(list, count) %s end"):format(text))
      end)
    end
  end)
end)
