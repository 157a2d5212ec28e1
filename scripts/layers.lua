-- Checks that the library's modules depend one way, and prints each fault: lua5.4 scripts/layers.lua [folder]
local root = arg[1] or "lua/computeshader"

-- Lowest first. A module that lies loose ranks with the folder of its name.
local LAYERS = "base data lang compiler sources commands memory run programs devices graphics opencl "
  .. "init love toolbox algorithms grids noise repl"
local PUBLIC = { init = true, lang = true, love = true, algorithms = true, grids = true, noise = true }
-- Other folders reach these only through their public modules.
local PRIVATE = { love = true, algorithms = true, grids = true, noise = true }
local C_MODULES = { core = true, cl = true, gl = true, png = true, window = true, editline = true }

local rank, count = {}, 0
for layer in LAYERS:gmatch("%S+") do
  count = count + 1
  rank[layer] = count
end

local names, paths, failed = {}, {}, false
for path in assert(io.popen("cd '" .. root:gsub("'", [['\'']]) .. "' && find . -name '*.lua'")):lines() do
  local name = path:sub(3, -5):gsub("/", ".")
  names[#names + 1], paths[name] = name, root .. path:sub(2)
end
table.sort(names)

local function fail(name, line, format, ...)
  print(("%s:%d: " .. format):format(paths[name], line, ...))
  failed = true
end

-- The source without its comments, and with only those strings that could be a module's name.
local function code_of(source)
  local parts, at = {}, 1
  while true do
    local first = source:find("[-[\"']", at)
    if not first then
      return table.concat(parts) .. source:sub(at)
    end
    local level = source:match("^%-%-%[(=*)%[", first) or source:match("^%[(=*)%[", first)
    local last, mark = first, source:sub(first, first)
    if level then
      last = select(2, source:find("]" .. level .. "]", first, true)) or #source
    elseif source:find("^%-%-", first) then
      last = source:find("\n", first) or #source
    elseif mark == '"' or mark == "'" then
      repeat
        last = source:find("[\\" .. mark .. "]", last + (source:sub(last, last) == "\\" and 2 or 1))
      until source:sub(last, last) == mark
    end
    local text = source:sub(first, last)
    local kept = (first == last or text:find("^[\"'][%w_.]*[\"']$")) and text or text:gsub("[^\n]", " ")
    parts[#parts + 1], at = source:sub(at, first - 1) .. kept, last + 1
  end
end

-- The modules that a `require` may load. A name that is computed from a prefix may be any with that prefix.
local function targets_of(literal, is_prefix)
  local wanted = literal == "computeshader" and "init" or literal:match("^computeshader%.(.*)")
  local targets = { not is_prefix and wanted or nil }
  for _, name in ipairs(is_prefix and names or {}) do
    targets[#targets + 1] = name:sub(1, #wanted) == wanted and name or nil
  end
  return targets
end

local edges = {}
for _, name in ipairs(names) do
  local layer, file = name:match("^[^.]*"), assert(io.open(paths[name]))
  local code = code_of(file:read("*a"))
  file:close()
  edges[name] = {}
  if name == layer and not PUBLIC[name] then
    fail(name, 1, "only the modules that users require may lie loose; move this one into a folder")
  elseif not rank[layer] then
    fail(name, 1, "the folder %s is not among the layers in scripts/layers.lua", layer)
  end
  for at, after in code:gmatch("()%f[%w_.:]require%f[^%w_]()") do
    local line = select(2, code:sub(1, at):gsub("\n", "")) + 1
    local literal, rest = code:match("^%s*[(,]?%s*[\"']([%w_.]*)[\"']%s*(.?.?)", after)
    if not literal or rest == ".." and not literal:find("^computeshader%.[%w_]+%.") then
      fail(name, line, "cannot tell what this requires; write out the name, or at least its folder")
      literal, rest = "", ""
    end
    for _, target in ipairs(targets_of(literal, rest == "..")) do
      if C_MODULES[target] then
        if layer == "compiler" then
          fail(name, line, "the compiler knows no device, so it must not require %s", target)
        end
      elseif not paths[target] then
        fail(name, line, "there is no module %s", target)
      elseif (rank[target:match("^[^.]*")] or 0) > (rank[layer] or count) then
        fail(name, line, "requires %s, which lies in a higher layer", target)
      elseif PRIVATE[target:match("^([^.]*)%.")] and target:match("^[^.]*") ~= layer then
        fail(name, line, "requires %s, which is private to its folder", target)
      else
        table.insert(edges[name], { target = target, line = line })
      end
    end
  end
end

local trail, place, done = {}, {}, {}
local function visit(name)
  trail[#trail + 1], place[name] = name, #trail + 1
  for _, edge in ipairs(edges[name]) do
    if place[edge.target] then
      local cycle = table.concat(trail, " -> ", place[edge.target])
      fail(name, edge.line, "closes a cycle: %s -> %s", cycle, edge.target)
    elseif not done[edge.target] then
      visit(edge.target)
    end
  end
  trail[#trail], place[name], done[name] = nil, nil, true
end
for _, name in ipairs(names) do
  if not done[name] then
    visit(name)
  end
end

os.exit(failed and 1 or 0)
