-- Random kernels of the kinds that the optimiser works on: stencils, flat indices, edge rules, conditions and loops.
-- Each is `function(out, a, k, w, h, s)`, where `a` and `k` hold small integers, and an item writes only its own cell.
local kernels = {}

-- Park and Miller's generator, so that both interpreters make the same kernels.
function kernels.random(seed)
  local state = seed * 1103515 % 2147483647 * 48271 % 2147483647 + 1
  return function(low, high)
    for _ = 1, 2 do
      state = state * 16807 % 2147483647
    end
    return low + math.floor(state / 2147483647 * (high - low + 1))
  end
end

local Maker = {}
Maker.__index = Maker

function Maker:pick(list)
  return list[self.random(1, #list)]
end

-- Each $name becomes what the method of that name makes.
function Maker:fill(list)
  self.depth = self.depth + 1
  local template = self.depth > 5 and list[1] or self:pick(list)
  local text = template:gsub("%$(%a+)", function(name)
    return self[name](self)
  end)
  self.depth = self.depth - 1
  return text
end

function Maker:small()
  return "(" .. self.random(-2, 2) .. ")"
end

function Maker:count()
  return tostring(self.random(1, 5))
end

function Maker:offset()
  return self.counters[1] and self.random(1, 3) > 1 and self:pick(self.counters)
    or self:pick({ self:small(), self:small(), "s" })
end

function Maker:along(id, side)
  local forms = {
    "ID",
    "(ID + $offset) %% SPAN",
    "(ID + $offset + SPAN) %% SPAN",
    "clamp(ID + $offset, 0, SPAN - 1)",
    "math.min(math.max(ID - $offset, 0), SPAN - 1)",
    "(SPAN - 1 - ID)",
    "idiv(ID, $count)",
    "$number %% SPAN",
    self.is_wild and "(ID + $offset)" or "ID",
    self.is_wild and "band(ID + $offset, 15)" or "ID",
  }
  return self:fill({ (self:pick(forms):gsub("ID", id):gsub("SPAN", side):gsub("%%%%", "%%")) })
end

function Maker:x()
  return self:along("x", "w")
end

function Maker:y()
  return self:along("y", "h")
end

function Maker:index()
  return self:fill({
    "i",
    "$y * w + $x",
    "$y * w + $x",
    "(i + $offset) % #a",
    self.is_wild and "i + $offset * w" or "i",
  })
end

function Maker:number()
  return self:fill({
    "x",
    "a[$index]",
    "a[$index]",
    "a[k[i] % #a]",
    "sum % 7",
    "y",
    "$offset",
    "($number + $number)",
    "($number * $small)",
    "idiv($number, w)",
    self.is_wild and "($number % s)" or "($number % h)",
    "($test and $number or $number)",
    "math.floor(dot(vec2(x % 8, $small), vec2($count, y % 8)))",
    "(ivec2(x, y) + ivec2($small, $small)).y",
    "math.abs($number)",
    "global_size(0)",
  })
end

function Maker:test()
  return self:fill({
    "x > 0",
    "x + $offset < w",
    "y + $offset >= 0",
    "x == w - 1",
    "y ~= 0",
    "x < idiv(w, 2)",
    "$number == $count",
    "$number < $number",
    "s > 0",
    "($test and $test)",
    "($test or $test)",
    "not ($test)",
  })
end

function Maker:inside(is_loop, counter)
  local loops = self.loops
  self.loops, self.counters[#self.counters + 1] = loops + (is_loop and 1 or 0), counter
  local text = self:block()
  self.loops, self.counters[#self.counters + (counter and 0 or 1)] = loops, nil
  return text
end

function Maker:loop()
  self.names = self.names + 1
  local name = "j" .. self.names
  if self.random(1, 3) == 1 then
    local start = self:fill({ "local N = $small while N < $count do", "local N = x % 5 while N > 0 do" })
    local step = start:find(">") and "N = N - 1" or self:fill({ "N = N + $count" })
    return ("do %s %s\n%s end end"):format(start, step, self:inside(true, name)):gsub("N", name)
  end
  local limits = self:fill({
    "-1, 1",
    "0, $count",
    "-s, s",
    "0, x % 4",
    "y % 3, 3",
    "2, -2, -2",
    "0, k[i], 3",
    "1, h % 4",
  })
  return ("for %s = %s do\n%s end"):format(name, limits, self:inside(true, name))
end

function Maker:guarded()
  local dx, dy = self:offset(), self:offset()
  return (
    self
      :fill({
        "if x + DX >= 0 and x + DX < w and y + DY >= 0 and y + DY < h then sum = sum + a[(y + DY) * w + x + DX] end",
        "if x > 0 and y > 0 and x < w - 1 and y < h - 1 then sum = sum + a[i - 1] + a[i + w] end",
        "if x ~= 0 and a[i - 1] > 2 then sum = sum + a[i - 1] end",
        "do local u = x + DX if u < 0 then u = 0 elseif u >= w then u = w - 1 end sum = sum + a[y * w + u] end",
        "do local u = x + DX if u >= w then u = u - w end if u >= 0 then sum = sum + a[y * w + u % w] end end",
        self.is_wild and "if x + DX <= w then sum = sum + a[i + DX] end" or "sum = sum + 1",
      })
      :gsub("DX", dx)
      :gsub("DY", dy)
  )
end

function Maker:leave()
  return self.loops > 0 and self.random(1, 3) > 1 and "break" or "out[i] = sum return"
end

function Maker:statement()
  return self:fill({
    "sum = sum + $number",
    "sum = sum + a[$y * w + $x]",
    "sum = (sum * 3 + $number) % 1009",
    "$guarded",
    "$guarded",
    self.loops < 2 and "$loop" or "$guarded",
    self.loops < 2 and "$loop" or "sum = sum - 1",
    "if $test then\n$block else\n$block end",
    "if $test then $leave end",
    "do local low, high = 0, w - 1 while low < high do local middle = idiv(low + high, 2)\n"
      .. "if a[middle] < $count then low = middle + 1 else high = middle end end sum = sum + a[low] end",
    "do local at = x for _ = 1, $count do at = (at * 3 + $offset) % w sum = sum + a[y * w + at] end end",
    "do local at = 0 for _ = 1, $count do if $test then at = at + 1 end end sum = sum + a[at] end",
    "v = v.yx + vec2($small, x % 3)",
    "if $test then sum = sum + math.floor(2.5 * math.sin(x % 3)) end",
  })
end

function Maker:block()
  local lines = {}
  for i = 1, self.depth == 0 and self.random(3, 5) or self.random(1, 2) do
    lines[i] = self:statement()
  end
  return table.concat(lines, "\n") .. "\n"
end

-- A wild kernel may fault. A flat one has one id.
function kernels.new(seed)
  local self =
    setmetatable({ random = kernels.random(seed), depth = 0, loops = 0, names = 0, counters = {} }, Maker)
  self.is_wild = seed % 3 == 0
  local is_flat = seed % 4 == 1
  local head = is_flat and "local i = global_id(0) local x, y = i % w, idiv(i, w)"
    or "local x, y = global_id(0), global_id(1) local i = y * w + x"
  local format =
    "function(out, a, k, w, h, s)\n%s\nlocal sum, v = 0, vec2(0, 1)\n%sout[i] = sum + math.floor(v.x)\nend"
  return format:format(head, self:block()), is_flat
end

return kernels
