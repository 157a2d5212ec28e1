local core = require "computeshader.core"
local display = require "spec.graphics.display"
local games = require "spec.love.games"
local pages = require "spec.manual.pages"
local support = require "spec.support"

local function on(backend)
  local name = os.getenv("SPEC_" .. backend:upper() .. "_DEVICE")
  return "export COMPUTESHADER_DEVICE=" .. support.quote(name and backend .. ":" .. name or backend)
end

local function command_in(folder, backend, command)
  return ("cd %s && %s && timeout 300 %s"):format(support.quote(folder), on(backend), command)
end

local function assert_prints(expected, output, status)
  assert.same({ pages.plain(expected), 0 }, { pages.plain(output), status })
end

-- A game that runs each script, and then the frames that the script has set up.
local GAME = [[
  for _, name in ipairs({ %s }) do
    love.update, love.draw = nil, nil
    assert(love.filesystem.load(name))()
    for _ = 1, 3 do
      for _, callback in ipairs({ "update", "draw" }) do
        (love[callback] or tostring)(1 / 60)
      end
    end
  end
  love.event.quit()
]]

-- LÖVE would show an error in its window, and wait.
local CONFIGURATION = support.read_file("spec/love/game/conf.lua")
  .. "function love.errorhandler(message) print(debug.traceback(message)) os.exit(1) end"

for _, backend in ipairs(support.BACKENDS) do
  describe("the manual on " .. backend, function()
    local gpu = support.device(backend)

    for _, page in ipairs(pages.all) do
      local script = pages.script(page, gpu, false)
      local title = script and script.files[script.name]:match('cs%.window { title = "(.-)"')
      if script then
        it(
          ("prints what the examples in %s show%s"):format(page.path, title and " #display" or ""),
          function()
            support.in_folder(script.files, function(folder)
              local command = command_in(folder, backend, support.interpreter .. " " .. script.name)
              if title then
                assert_prints(script.output, display.beside(command, title, ""), 0)
              else
                assert_prints(script.output, support.shell(command))
              end
            end)
          end
        )
      end
    end

    -- LÖVE brings its own LuaJIT, so the other interpreter would only repeat this.
    if support.is_luajit then
      it("prints what the examples for LÖVE show #display", function()
        local files, names, expected = { ["conf.lua"] = CONFIGURATION }, {}, ""
        for _, page in ipairs(pages.all) do
          local script = pages.script(page, gpu, true)
          if script then
            names[#names + 1], expected = ("%q"):format(script.name), expected .. script.output
            for name, contents in pairs(script.files) do
              files[name] = contents
            end
          end
        end
        assert.is_true(#expected > 0)
        files["main.lua"] = GAME:format(table.concat(names, ", "))
        support.in_folder(files, function(folder)
          games.with(support.quote(folder .. "/."), false, function(command)
            assert_prints(expected, support.shell(("%s && %s %s"):format(on(backend), display.XVFB, command)))
          end)
        end)
      end)
    end

    it("gives the README's answers in the REPL", function()
      local dialogue = support.read_file("README.md"):match("\n```console\n(.-\n)```")
      local typed = ("\n" .. dialogue):gsub("\n[^>][^\n]*", ""):gsub("\n> ", "\n")
      support.in_folder({ typed = typed }, function(folder)
        local repl = support.quote(support.root .. "/bin/computeshader")
        local output =
          support.shell(command_in(folder, backend, ("%s %s <typed"):format(support.interpreter, repl)))
        for answer in dialogue:gmatch("\n([^>][^\n]*)") do
          assert.matches(answer, output, 1, true)
        end
      end)
    end)
  end)
end

describe("the manual", function()
  it("has examples, and runs nearly all of them", function()
    local count, left_out = 0, 0
    for _, page in ipairs(pages.all) do
      for _, example in ipairs(page.examples) do
        if example.language == "lua" then
          assert(load(example.code, ("=%s, example at line %d"):format(page.path, example.line)))
          count, left_out = count + 1, left_out + (example.is_left_out and 1 or 0)
        end
      end
    end
    assert.is_true(count > 40)
    assert.is_true(left_out < count / 20)
  end)

  it("names only targets and examples that exist", function()
    local rules = support.shell("cat Makefile make/*.mk")
    for _, page in ipairs(pages.all) do
      for target in page.text:gmatch("[`\n]make ([%l][%l%d-]*)") do
        assert.is_truthy(rules:find("\n" .. target .. ":", 1, true), page.path .. ": make " .. target)
      end
      for path in page.text:gmatch("examples/[%w/_-]+%.%a+") do
        assert(io.open(path)):close()
      end
    end
  end)

  it("links only to files and headings that exist", function()
    local count, broken = 0, {}
    for _, page in ipairs(pages.all) do
      for file, anchor in page.text:gsub("```.-```", ""):gmatch("%]%(([%w./_-]*)#?([^():%s]*)%)") do
        local path = file == "" and page.path or (page.path:match("^.*/") or "") .. file
        if
          not require("lfs").attributes(path)
          or anchor ~= "" and not pages.anchors(support.read_file(path))[anchor]
        then
          broken[#broken + 1] = ("%s: %s#%s"):format(page.path, file, anchor)
        end
        count = count + 1
      end
    end
    assert.is_true(count > 0)
    assert.same({}, broken)
  end)

  local function assert_listed(names, prefix, functions)
    local code, missing = "", {}
    for _, page in ipairs(names) do
      for span in support.read_file("docs/" .. page .. ".md"):gsub("```.-```", ""):gmatch("`[^`]+`") do
        code = code .. span:gsub("grid:", "buffer:") -- a grid is a Buffer
      end
    end
    for name, value in pairs(functions) do
      if type(value) == "function" and not code:find(prefix .. name .. "%f[^%w_]") then
        missing[#missing + 1] = name
      end
    end
    table.sort(missing)
    assert.same({}, missing)
  end

  local function declared_in(module, owner)
    local functions = {}
    for name in
      support
        .read_file("lua/computeshader/" .. module .. ".lua")
        :gmatch("\nfunction " .. owner .. "[.:](%l[%w_]*)")
    do
      functions[name] = print
    end
    assert.is_truthy(next(functions))
    return functions
  end

  it("has every public function in its reference", function()
    local MAIN = { "reference", "windows", "opencl" }
    local RECEIVERS = { Device = "gpu", SyncEvent = "event", ProfileEvent = "profile" }
    support.device("cl") -- which gives the types their methods
    assert_listed(MAIN, "cs%.", require "computeshader")
    for kind, methods in pairs(core.methods) do
      local own = {}
      for name, method in pairs(methods) do
        own[name] = name ~= "release" and method or nil
      end
      assert_listed(MAIN, (RECEIVERS[kind] or kind:lower()) .. ":", own)
    end
    assert_listed(MAIN, "readback:", declared_in("memory/readback", "Readback"))
    assert_listed(MAIN, "window:", declared_in("graphics/windows", "Window"))
    assert_listed({ "love" }, "compute%.", declared_in("love", "compute"))
    assert_listed({ "noise" }, "%f[%w_]", require "computeshader.noise")
    assert_listed({ "algorithms" }, "%f[%w_]", require "computeshader.algorithms")
    assert_listed({ "grids" }, "grids%.", require "computeshader.grids")
    local built_ins = {}
    for name, value in pairs(require "computeshader.lang") do
      built_ins[name] = not math[name] and value or nil
    end
    assert_listed({ "kernel-language" }, "%f[%w_]", built_ins)
  end)
end)
