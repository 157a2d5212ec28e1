-- Random programs give the same results on each backend as on this interpreter.
-- SPEC_PROGRAMS sets how many, and SPEC_SEED the first one's seed.
local generator = require "spec.compiler.generator"
local lang = require "computeshader.lang"
local support = require "spec.support"

local COUNT, FIRST = tonumber(os.getenv("SPEC_PROGRAMS") or 200), tonumber(os.getenv("SPEC_SEED") or 1)
local PER_KERNEL, ITEMS = 10, 16
local TYPES = { "ivec2[]", "uint[]", "vec2[]", "int[]", "uint[]", "vec2[]" }

local function inputs()
  local random, pairs_, words, points = support.random(FIRST), {}, {}, {}
  local edges = { 0, -1, 2147483647, -2147483648 }
  for i = 1, ITEMS do
    local most = i % 2 == 0 and 20 or 1000000000
    pairs_[i] = { edges[i] or random(-most, most), edges[i - 2] or random(-most, most) }
    words[i] = random(0, most) * 4
    points[i] = { random(-4000, 4000) / 16, random(-40, 40) / 16 }
  end
  return pairs_, words, points
end

local function load_batch(first, count)
  local lines = { generator.PRELUDE, "local programs = {}" }
  for i = 1, count do
    lines[#lines + 1] = ("programs[%d] = %s"):format(i, generator.program(first + i - 1))
  end
  lines[#lines + 1] = [[
    return programs, function(pairs, words, points, ints, uints, floats)
      local i = global_id(0)
      for p = 1, unroll(#programs) do
        local at = (p - 1) * #words + i
        local n, word, exact, inexact = programs[p](pairs[i].x, pairs[i].y, words[i], points[i].x, points[i].y)
        ints[at], uints[at], floats[at] = n, word, vec2(exact, inexact)
      end
    end]]
  return assert(load(table.concat(lines, "\n"), nil, "t", setmetatable({ math = math }, { __index = lang })))()
end

support.on_each_backend("Random programs", function(gpu)
  it(("match the interpreter, %d of them"):format(COUNT), function()
    local pairs_, words, points = inputs()
    local given = { gpu:buffer("ivec2", pairs_), gpu:buffer("uint", words), gpu:buffer("vec2", points) }
    for first = FIRST, FIRST + COUNT - 1, PER_KERNEL do
      local programs, fn = load_batch(first, math.min(PER_KERNEL, FIRST + COUNT - first))
      local unchecked = (first - FIRST) / PER_KERNEL % 3 == 2
      local kernel = gpu:kernel(TYPES, fn, { unchecked = unchecked, group_size = ITEMS })
      for i, element in ipairs({ "int", "uint", "vec2" }) do
        given[3 + i] = gpu:buffer(element, #programs * ITEMS)
      end
      kernel:run(ITEMS, given)
      local ints, uints, floats = given[4]:totable(), given[5]:totable(), given[6]:totable()
      for at = 1, #ints do
        local p, i = math.ceil(at / ITEMS), (at - 1) % ITEMS + 1
        local n, word, exact, inexact =
          programs[p](pairs_[i][1], pairs_[i][2], words[i], points[i][1], points[i][2])
        local is_near = math.abs(inexact - floats[at][2]) <= 1e-4 * math.max(1, math.abs(inexact))
        if n ~= ints[at] or word ~= uints[at] or exact ~= floats[at][1] or not is_near then
          local found, seed = { ints[at], uints[at], floats[at][1], floats[at][2] }, first + p - 1
          assert.same(
            { n, word, exact, inexact },
            found,
            ("seed %d, item %d:\n%s"):format(seed, i, generator.program(seed))
          )
        end
      end
      kernel:release()
    end
  end)
end)
