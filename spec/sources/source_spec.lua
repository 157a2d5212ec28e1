local kernels = require "spec.support.kernels"
local support = require "spec.support"

local raises = support.raises

support.on_each_backend("a source", function(gpu)
  -- Three lines that open a kernel with a buffer `v`; its body and closing brace follow.
  local OPENING = gpu.backend == "cl" and "\n\nkernel void k(global float *v) {\n"
    or "#version 430\nlayout(local_size_x = 1) in; buffer V { float v[]; };\nvoid main() {\n"
  local HEAD, START = OPENING:match("^(.-\n)(.*)$")

  local function result_of(program)
    local v = gpu:buffer("float", 1)
    program:run(1, { v })
    return v:get(0)
  end

  it("is the same however it was saved", function()
    local text = OPENING .. "// caf\195\169 \233\n#define SIX \\\n 6\nv[0] = /* a\n b */ SIX; }"
    for _, variant in ipairs({
      "\239\187\191" .. text,
      text:gsub("\n", "\r\n"),
      text:gsub("\n", "\r"),
      text:gsub(" ", "\194\160"),
      "\n \n\t" .. text .. "\n\n",
    }) do
      local program = gpu:program(variant)
      assert.same({ 6, variant }, { result_of(program), program.source })
    end
    raises("compile", "UTF-8", function()
      gpu:program((text:gsub(".", "%0\0")))
    end)
  end)

  it("takes defines, which stay text", function()
    local defines = { K = 0.5, N = 2 ^ 3, ON = true, OFF = false, TEXT = "(7 % 4)", ["TWICE(x)"] = "(2 * x)" }
    local text = OPENING
      .. "#ifndef OFF\nfloat sized[N]; v[0] = K + N + ON + TEXT + TWICE(10) + __LINE__ * 100;\n#endif\n}"
    assert.equal(532.5, result_of(gpu:program(text, { defines = defines })))
    for _, bad in ipairs({
      { K = "1\n#error" },
      { K = "/*" },
      { K = "1\\" },
      { K = {} },
      { K = 0 / 0 },
      { ["A B"] = 1 },
      { "K" },
    }) do
      raises("argument", "define", function()
        gpu:program(text, { defines = bad })
      end)
    end
  end)

  it("spells a define with a point under a decimal-comma locale", function()
    support.in_folder({}, function(folder)
      support.shell(("localedef -i de_DE -f UTF-8 %s/comma"):format(support.quote(folder)))
      local code = [[
        local gpu = require("computeshader").open(%q)
        assert(os.setlocale("comma", "numeric") or os.setlocale("German", "numeric"))
        local v = gpu:buffer("float", 1)
        gpu:program(%q, { defines = { K = 0.04 } }):run(1, { v })
        print(v)]]
      local output = support.run_lua(
        code:format(gpu.backend, OPENING .. "v[0] = K; }"),
        "LOCPATH=" .. support.quote(folder)
      )
      assert.equal("Buffer(float[1]: 0.04)\n", output)
    end)
  end)

  it("has its mistakes placed at the user's own line, and quoted", function()
    local mistake = "v[0] = nowhere; // 100%s \255"
    raises("compile", { "mine:7", "    7 | " .. mistake, "nowhere" }, function()
      gpu:program(
        OPENING .. "/* one\ntwo */\n\n" .. mistake .. "\n}",
        { name = "mine", defines = { A = 1, B = 2 } }
      )
    end)
    local files = {
      main = OPENING .. '#include "lib/bad.h"\n}',
      late = OPENING .. '#include "ok.h"\n\n\n' .. mistake .. "\n}",
    }
    files["lib/bad.h"], files["ok.h"] =
      '#include "../ok.h"\r\n\r\n\r\n\r\n\r\n\r\n' .. mistake, "\n\n\n\n\n\n\n\n\n"
    support.in_folder(files, function(folder)
      for name, place in pairs({ main = "/lib/bad.h:7", late = "/late:7" }) do
        raises("compile", { folder .. place, "    7 | " .. mistake }, function()
          gpu:load(folder .. "/" .. name)
        end)
      end
    end)
  end)

  it("has a brace that is never closed placed at its end", function()
    raises("compile", { "source:4", "    4 | v[0] = 1;" }, function()
      gpu:program(OPENING .. "v[0] = 1;")
    end)
  end)

  it("passes on a log as text, from a failed build or a good one", function()
    raises("compile", "100%s %d", function()
      gpu:program(OPENING .. "#error 100%s %d\n}")
    end)
    local warning = gpu.backend == "cl" and "#warning careful %s\n" or "#extension GL_careful_s : warn\n"
    -- A driver keeps no log of a build that it has cached, so this one differs from every earlier one.
    local unique = ("int unique_%s;"):format(support.shell("date +%s%N"):match("%d+"))
    local program = gpu:program(HEAD .. warning .. START .. unique .. "v[0] = 1; }")
    assert.equal(1, result_of(program))
    assert.matches(gpu.backend == "cl" and "careful %s" or "careful_s", program.log, 1, true)
  end)

  it("finds includes beside the file that names them, then in the given folders", function()
    local files = {
      ["src/main"] = HEAD
        .. '#include "a.h"\n#include "a.h"\n#include <b.h>\n#if B > 5\n#include "absent.h"\n#endif\n'
        .. '// #include "absent.h"\n'
        .. START
        .. "v[0] = a() + B; }",
      ["src/a.h"] = "\239\187\191#pragma once\nfloat a() { return 10.0f; }",
      ["lib/b.h"] = "#ifndef __B_H__\n#define __B_H__\n#define B 2\n#endif",
    }
    support.in_folder(files, function(folder)
      assert.equal(12, result_of(gpu:load(folder .. "/src/main", { include = folder .. "/lib" })))
      assert.equal(
        12,
        result_of(gpu:load(folder .. "/src/main", { options = ('-I "%s/lib"'):format(folder) }))
      )
      assert.equal(
        12,
        result_of(gpu:program(files["src/main"], { include = { folder .. "/src", folder .. "/lib" } }))
      )
      raises("compile", { "/src/main:4", "cannot find", "#include <b.h>" }, function()
        gpu:load(folder .. "/src/main")
      end)
      for _, path in ipairs({ folder .. "/absent", folder }) do
        raises("io", path, function()
          gpu:load(path)
        end)
      end
    end)
  end)

  it("is refused for a cycle of includes, and past its limits", function()
    local files = { a = '#include "b"', b = '#include "./a"' }
    for i = 1, 40 do
      files["deep" .. i] = ('#include "deep%d"'):format(i + 1)
    end
    support.in_folder(files, function(folder)
      for name, expected in pairs({ a = "cycle", deep1 = "32 deep" }) do
        raises("compile", expected, function()
          gpu:load(folder .. "/" .. name)
        end)
      end
    end)
    raises("compile", "4 MiB", function()
      gpu:program((" "):rep(2 ^ 22 + 1))
    end)
    local doubling = support.list(40, function(i)
      return ("#define M%d M%d M%d\n"):format(i, i + 1, i + 1)
    end)
    raises("compile", "macros expand", function()
      gpu:program(table.concat(doubling) .. "M0")
    end)
  end)

  it("reloads, with its kernels, when it or an include changes", function()
    support.in_folder({ main = OPENING .. '#include "value"\n}', value = "v[0] = 1;" }, function(folder)
      local program = gpu:load(folder .. "/main")
      local kernel = program:kernel()
      assert.same({ 1, false }, { result_of(program), program:reload() })
      support.write_file(folder .. "/value", "v[0] = 2;")
      assert.equal(2, result_of(gpu:load(folder .. "/main")))
      assert.same(
        { true, 2, 2, false },
        { program:reload(), result_of(kernel), result_of(program), program:reload() }
      )

      support.write_file(folder .. "/value", '#include "later"')
      for _ = 1, 2 do
        local changed, problem = program:reload()
        assert.is_nil(changed)
        assert.matches("compile error: .*value:1", problem)
      end
      assert.equal(2, result_of(kernel))
      support.write_file(folder .. "/later", "v[0] = 3;")
      assert.same({ true, 3, 3 }, { program:reload(), result_of(kernel), result_of(program) })
      assert.equal(program, kernel.program)
    end)
  end)

  it("in the other language says which device to open", function()
    local language, backend = gpu.backend == "cl" and "glsl" or "cl", gpu.backend == "cl" and "gl" or "cl"
    for _, source in ipairs({ kernels.saxpy[language], { [language] = kernels.saxpy[language] } }) do
      raises("unsupported", ('cs.open("%s")'):format(backend), function()
        gpu:program(source)
      end)
    end
  end)
end)
