-- An image or a grid in the terminal: each character is two pixels, as an upper half block on a background.
local core = require "computeshader.core"
local errors = require "computeshader.base.errors"
local expect = require "computeshader.base.expect"
local picture = require "computeshader.memory.picture"

local UPPER_HALF_BLOCK = "\226\150\128"
local DEFAULT_COLUMNS, MOST_COLUMNS = 80, 1000
-- Each cell averages at most this many pixels a side.
local SAMPLES = 4
local KEYS = expect.set("range", "layer", "queue", "after")

---@param object any an image or a grid
---@param columns any
---@param options any
---@return string
return function(object, columns, options)
  if type(columns) == "table" and options == nil then
    columns, options = nil, columns
  end
  options = expect.options(options, KEYS)
  local shown = picture.of(object, options)
  local width, height = shown.width, shown.height
  columns = columns == nil and DEFAULT_COLUMNS or expect.whole(columns, "the columns", 1, MOST_COLUMNS)
  columns = math.min(columns, width)
  local scale = width / columns
  local rows, samples = math.max(1, math.floor(height / scale + 0.5)), math.min(SAMPLES, math.ceil(scale))

  local channels = shown.channels == 1 and 1 or 3
  local pixels = errors.check(core.to_string((picture.read(shown, 8, channels, options))))

  local function color(column, row)
    local red, green, blue = 0, 0, 0
    for j = 0.5, samples do
      local y = math.floor((row + j / samples) * height / rows)
      for i = 0.5, samples do
        local at = channels * (y * width + math.floor((column + i / samples) * scale))
        local r, g, b = pixels:byte(at + 1, at + channels)
        red, green, blue = red + r, green + (g or r), blue + (b or r)
      end
    end
    return ("%.0f;%.0f;%.0f"):format(red / samples ^ 2, green / samples ^ 2, blue / samples ^ 2)
  end

  local lines = {}
  for row = 0, rows - 1, 2 do
    local cells = {}
    for column = 0, columns - 1 do
      local background = row + 1 < rows and ";48;2;" .. color(column, row + 1) or ""
      cells[column + 1] = "\27[38;2;" .. color(column, row) .. background .. "m" .. UPPER_HALF_BLOCK
    end
    lines[#lines + 1] = table.concat(cells) .. "\27[0m"
  end
  return table.concat(lines, "\n")
end
