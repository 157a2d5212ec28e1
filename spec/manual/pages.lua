-- Reads the manual's pages, and makes a script of each page's examples.
--
-- An example goes on from those above it, and `--> text` shows a line that it prints. Its first line can change how it runs:
--   "-- Needs OpenCL." or "-- Needs OpenGL."   only on that backend
--   "-- Needs gpu.features.pipes."             only on a device with that feature
--   "-- Not run: <the reason>"                 never, though it must still parse
--   "-- worker.lua" or "// twice.cl"           it is a file of that name, for the other examples to load
-- An example that mentions `love.` runs in LÖVE, after the page's other such examples.
local support = require "spec.support"

local pages = {}

local function examples_in(text)
  local examples, open, number = {}, nil, 0
  for line in text:gmatch("([^\n]*)\n") do
    number = number + 1
    local language = line:match("^%s*```(%a*)")
    if language and open then
      open.code, open = table.concat(open, "\n") .. "\n", nil
    elseif language then
      open = { language = language, line = number + 1 }
      examples[#examples + 1] = open
    elseif open then
      open[#open + 1] = line
    end
  end
  assert(not open, "a block of code is not closed")
  for _, example in ipairs(examples) do
    example.file = example[1]:match("^[-/][-/] ([%w_]+%.%a+)$")
    example.needs = example[1]:match("^%-%- Needs (.*)%.$")
    example.is_left_out = example[1]:find("^%-%- Not run: .") ~= nil
    example.is_for_love = example.code:find("%f[%w_]love%.") ~= nil
  end
  return examples
end

pages.all = {}
for path in support.shell("ls README.md CHANGELOG.md docs/*.md"):gmatch("[^\n]+") do
  local text = support.read_file(path)
  pages.all[#pages.all + 1] =
    { path = path, name = path:match("([^/]*)%.md"), text = text, examples = examples_in(text) }
end

local function has(gpu, needs)
  local backend = ({ OpenCL = "cl", OpenGL = "gl" })[needs]
  if backend then
    return gpu.backend == backend
  end
  return gpu.features[assert(needs:match("^gpu%.features%.([%l_]+)$"), "unknown need: " .. needs)]
end

-- The page's examples for that device, in or out of LÖVE, or nil if it has none. The result has the script's `name`,
-- the `files` to run it among, and the `output` that the page shows. The script's line numbers are the page's.
function pages.script(page, gpu, is_for_love)
  local lines, files, output = {}, {}, ""
  for _, example in ipairs(page.examples) do
    if example.file then
      files[example.file] = example.code
    elseif
      example.language == "lua"
      and not example.is_left_out
      and example.is_for_love == is_for_love
      and (not example.needs or has(gpu, example.needs))
    then
      for i = #lines + 1, example.line + #example - 1 do
        lines[i] = example[i - example.line + 1] or ""
      end
      for line in example.code:gmatch("%-%-> ([^\n]*\n)") do
        output = output .. line
      end
    end
  end
  local name = page.name .. "-examples.lua"
  files[name] = table.concat(lines, "\n") .. "\n"
  return lines[1] and { name = name, files = files, output = output }
end

-- Output without what a page need not show: the width of a tab, and the ".0" that only Lua 5.4 prints.
function pages.plain(output)
  return (output:gsub("\r", ""):gsub("[ \t]+", " "):gsub("(%d)%.0%f[^%w.]", "%1"))
end

-- The set of names by which links reach the page's headings.
function pages.anchors(text)
  local anchors = {}
  for heading in ("\n" .. text):gsub("```.-```", ""):gmatch("\n#+ ([^\n]*)") do
    anchors[heading:gsub("Ö", "ö"):lower():gsub("[^%w\128-\255 _-]", ""):gsub(" ", "-")] = true
  end
  return anchors
end

return pages
