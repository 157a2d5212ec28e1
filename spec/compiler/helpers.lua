-- What the specs of Lua kernels share.
local assert = require "luassert"
local lang = require "computeshader.lang"
local support = require "spec.support"
local words = require "computeshader.lang.words"

local helpers = {}

-- Runs `body`, the statements of a kernel `function(out, n)`, and gives `out`. `n` is 1, but only at run time.
function helpers.run(gpu, element, count, body, options, size)
  local out = gpu:buffer(element, count)
  gpu
    :kernel({ element .. "[]", "int" }, "function(out, n)\n" .. body .. "\nend", options)
    :run(size or 1, { out, 1 })
  return out:totable()
end

-- Asserts that a function of one whole number gives the same in a kernel as on the host, for 0 to 5.
function helpers.check_as_on_host(gpu, fn)
  local out = gpu:buffer("float", 6)
  local kernel = gpu:kernel({ "float[]" }, function(results)
    results[lang.global_id(0)] = fn(lang.global_id(0))
  end)
  kernel:run(out, { out })
  assert.same(support.list(6, fn), out:totable())
end

-- The values of expressions, worked out on the device.
function helpers.evaluate(gpu, element, expressions)
  local lines = {}
  for i, expression in ipairs(expressions) do
    lines[i] = ("out[%d] = %s"):format(i - 1, expression)
  end
  return helpers.run(gpu, element, #expressions, table.concat(lines, "\n"))
end

-- Asserts the values of expressions. `cases` has each expression followed by its value.
function helpers.check(gpu, element, cases)
  local expressions, wrong = {}, {}
  for i = 1, #cases, 2 do
    expressions[#expressions + 1] = cases[i]
  end
  for i, found in ipairs(helpers.evaluate(gpu, element, expressions)) do
    local expected = element == "float" and words.round(cases[2 * i]) or cases[2 * i]
    if found ~= expected and (found == found or expected == expected) then
      wrong[#wrong + 1] = ("%s is %.10g, not %.10g"):format(expressions[i], found, expected)
    end
  end
  assert(#wrong == 0, table.concat(wrong, "\n"))
end

-- Calls `action`, and gives the lines that it prints.
function helpers.printed(action)
  local lines, original = {}, _G.print
  local globals = debug.getregistry()._LOADED._G
  globals.print = function(line)
    lines[#lines + 1] = line
  end
  local ok, failure = pcall(action)
  globals.print = original
  assert(ok, failure)
  return lines
end

-- Uses every sub-group operation, and writes eight ints an item.
helpers.SUBGROUP_BODY = [[
  local i, lane = global_id(0), subgroup_lane()
  local value = i * i % 17
  out[8 * i] = subgroup_reduce(value) + 1000 * subgroup_reduce(value, math.max)
  out[8 * i + 1] = subgroup_scan(value)
  out[8 * i + 2] = subgroup_ballot(value > 5)
  out[8 * i + 3] = subgroup_shuffle(value, 31 - lane) + 100 * subgroup_shuffle_xor(value, 5)
  out[8 * i + 4] = subgroup_shuffle_up(value, 3) + 100 * math.floor(subgroup_shuffle_down(vec2(value), 2).y)
  out[8 * i + 5] = subgroup_match(value, 5)
  subgroup_barrier()
  out[8 * i + 6] = (subgroup_any(value == 16) and 1 or 0) + (subgroup_all(value < 16) and 2 or 0)
  out[8 * i + 7] = subgroup_id() * subgroup_size() + lane
]]

return helpers
