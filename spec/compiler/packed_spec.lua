local cs = require "computeshader"
local support = require "spec.support"
local types = require "computeshader.data.types"

local PACKED = types.packed_vector(types.parse("float"), 3)
local Vertex = cs.struct({ { "position", PACKED }, { "normal", PACKED } })

support.on_each_backend("A packed vector", function(gpu)
  local function run(body)
    local vertices = gpu:buffer(Vertex, { { position = { 1, 2, 3 }, normal = { 4, 5, 6 } } })
    assert.equal(24, vertices.size)
    gpu:kernel({ cs.array(Vertex), "int" }, "function(v, one) " .. body .. " end"):run(1, { vertices, 1 })
    return vertices:get(0)
  end

  it("is read and written as a vector, whole or in part", function()
    for body, normal in pairs({
      ["v[0].normal = v[0].position * 2 + v[0].normal.zyx"] = { 8, 9, 10 },
      ["v[0].normal = { v[0].position[one], v[0].position[2], #v[0].position }"] = { 2, 3, 3 },
      ["v[0].normal.g, v[0].normal[2] = 7, 8"] = { 4, 7, 8 },
      ["v[0].normal.zx = vec2(7, 8)"] = { 8, 5, 7 },
      ["v[0].normal[one], v[0].normal[one + 1] = 7, 8"] = { 4, 7, 8 },
      ["local p = v[0]; p.normal.x = p.position.z; v[0] = p"] = { 3, 5, 6 },
    }) do
      assert.same({ position = { 1, 2, 3 }, normal = normal }, run(body), body)
    end
  end)

  it("has its indexes checked", function()
    for _, body in ipairs({ "v[one].normal.xy = vec2(0)", "v[0].normal[one + 2] = 0" }) do
      assert.matches("kernel error: .* out of range", select(2, pcall(run, body)))
    end
  end)
end)
