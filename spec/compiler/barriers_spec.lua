-- Random kernels with barriers in the whole group's branches and loops, beside Lua with a coroutine for each item.
-- SPEC_PROGRAMS sets how many, and SPEC_SEED the first one's seed.
local support = require "spec.support"

local COUNT, FIRST = tonumber(os.getenv("SPEC_PROGRAMS") or 6), tonumber(os.getenv("SPEC_SEED") or 1)
local GROUP, ITEMS = 16, 48
local KERNEL = [[
function(out, n, m)
  local i, l, g = global_id(0), local_id(0), group_id(0)
  local t, v, w = shared("int", 16), i, 1
  %s
end]]
local GROUP_TESTS = { "n > 20", "n - g * 16 > 0", "m == 1", "m ~= 1", "g ~= 1", "n - g * 16 > 8" }
local ITEM_TESTS = { "i < n", "l < 5", "l == 0", "v % 3 == 0", "l >= m", "l > 2" }
local WORK = {
  "v = (v * 3 + l) % 1009",
  "for k = 1, l % 3 do v = v + k end",
  "if TEST then out[i] = (out[i] + v) % 1009 end",
  "if TEST then out[i] = v end",
  "if TEST then v = v + 7 end",
  "if TEST then w = v else v = w + 1 end",
}
local EXCHANGE = "barrier() t[l] = v barrier() v = t[(l + 1) % 16] "

local function random_body(seed)
  local random = support.random(seed * 7919)
  local function pick(list)
    return list[random(1, #list)]
  end
  local function work()
    return (pick(WORK):gsub("TEST", { TEST = pick(ITEM_TESTS) }))
  end
  local function block(depth, in_loop, is_last)
    local lines, count = {}, random(1, 3)
    for at = 1, count do
      local kind = random(1, depth > 0 and 8 or 4)
      local test = "if " .. (in_loop and random(1, 3) == 1 and "r % 2 == 0" or pick(GROUP_TESTS)) .. " then "
      if kind <= 3 then
        lines[at] = ({ "", "barrier() ", EXCHANGE })[kind] .. work()
      elseif kind == 4 then
        lines[at] = test .. work() .. (in_loop and random(1, 3) > 1 and " break end" or " return end")
      elseif kind <= 6 then
        local ends = is_last and at == count
        local otherwise = random(1, 3) == 1 and "\nelse " .. block(depth - 1, in_loop, ends) or ""
        lines[at] = test .. block(depth - 1, in_loop, ends and otherwise == "") .. otherwise .. "\nend"
      else
        lines[at] = ("for r = 0, %s do %s\nend"):format(
          pick { "0", "2", "m", "g - 1" },
          block(depth - 1, true)
        )
      end
    end
    -- After the last barrier, items may leave one by one.
    lines[count + 1] = is_last
        and random(1, 2) == 1
        and ("if %s then return end %s"):format(pick(ITEM_TESTS), work())
      or nil
    return table.concat(lines, "\n")
  end
  local start = pick { "", EXCHANGE }
  return start
    .. block(random(1, 2), false, true)
    .. "\n"
    .. pick { "out[i] = out[i] + v + w", "if l > 4 then out[i] = v end" }
end

local function in_lua(text, n, m)
  local out = {}
  for first = 0, ITEMS - 1, GROUP do
    local memory, items = {}, {}
    for l = 0, GROUP - 1 do
      local names = { barrier = coroutine.yield }
      for name, value in pairs {
        global_id = first + l,
        local_id = l,
        group_id = first / GROUP,
        shared = memory,
      } do
        names[name] = function()
          return value
        end
      end
      out[first + l], items[l + 1] =
        0, coroutine.create(assert(load("return " .. text, "kernel", "t", names))())
    end
    while coroutine.status(items[1]) ~= "dead" do
      for _, item in ipairs(items) do
        assert(coroutine.resume(item, out, n, m))
      end
    end
  end
  return { (table.unpack or unpack)(out, 0, ITEMS - 1) }
end

support.on_each_backend("Barriers under conditions", function(gpu)
  local function check(body, options)
    local text = KERNEL:format(body)
    local kernel = gpu:kernel({ "int[]", "int", "int" }, text, options)
    for n, m in pairs { [37] = 1, [10] = 2 } do
      local out = gpu:buffer("int", ITEMS)
      kernel:run(ITEMS, { out, n, m })
      assert.same(in_lua(text, n, m), out:totable(), text)
    end
  end

  it("leave each item to take its own branches after them", function()
    local body = [[
      for k = 1, l % 3 do v = v + k end
      if n - g * 16 > 8 then
        barrier() if l >= m then v = v + 7 end
        barrier() t[l] = v barrier() v = t[(l + 1) % 16]
        for k = 1, l % 3 do v = v + k end
      elseif g ~= 1 then
        out[i] = out[i] + v
        return
      end
      if v % 3 == 0 then w = v else v = w + 1 end
      if l < 5 then out[i] = v end]]
    check(body, { group_size = GROUP })
  end)

  it("let items leave one by one after the last of them", function()
    local body = [[
      if m ~= 1 then
        barrier() t[l] = v barrier() v = t[(l + 1) % 16]
        barrier() if l > 2 then w = v else v = w + 1 end
      else
        barrier() t[l] = v barrier() v = t[(l + 1) % 16]
        if l > 2 then return end
        if l >= m then out[i] = v end
      end
      if l == 0 then return end
      for k = 1, l % 3 do v = v + k end
      if l > 4 then out[i] = v end]]
    check(body, { group_size = GROUP })
  end)

  it("let one item raise after the last of them", function()
    for _, body in ipairs({ "%s", "if m == 1 then barrier() %s end out[i] = v" }) do
      local text = KERNEL:format(EXCHANGE .. body:format('if i == n then error("stop") end'))
      local kernel = gpu:kernel({ "int[]", "int", "int" }, text, { group_size = GROUP })
      for _, item in ipairs({ 0, 1, 15, 37 }) do
        support.raises("kernel", "stop, in item " .. item .. " of", function()
          kernel:run(ITEMS, { gpu:buffer("int", ITEMS), item, 1 })
          gpu:finish()
        end)
      end
    end
  end)

  it("give Lua's answer in random kernels #long", function()
    for seed = FIRST, FIRST + COUNT - 1 do
      check(random_body(seed), { group_size = GROUP, unchecked = seed % 2 == 0 })
    end
  end)
end)
