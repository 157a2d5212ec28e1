-- The code for NVIDIA's features, checked by offline compilers on machines that have no such device.
local helpers = require "spec.compiler.helpers"
local support = require "spec.support"
local translate = require "computeshader.compiler.translate"

local LIMITS = { group_size = 1024, group_extent = { 1024, 1024, 64 }, local_memory = 49152 }
local KERNEL = "function(out, sums, flags, x)\n"
  .. helpers.SUBGROUP_BODY
  .. [[
    while subgroup_id() == 0 and subgroup_any(atomic_load(flags, lane).x == 0) do memory_fence() end
    atomic_add(sums, 0, x / value + x % 3 + mul_high(i, i))
    store4(sums, i, load4(sums, i) ^ x)
  end]]

describe("Generated code for NVIDIA", function()
  for _, case in ipairs({
    {
      target = { language = "cl", ptx = true },
      tool = "clang-14",
      arguments = "-target nvptx64-nvidia-nvcl -march=sm_80 -cl-std=CL1.2 -Werror -O2 -S -o - kernel.cl",
      words = {
        "shfl.sync.up.b32",
        "vote.sync.ballot.b32",
        "membar.gl",
        "atom.global.add.f32",
        "ld.global.v4",
      },
    },
    {
      target = { language = "glsl" },
      tool = "glslangValidator",
      arguments = "-i kernel.comp",
      words = { "subgroupShuffleXor", "subgroupBallot", "coherent volatile" },
    },
  }) do
    local has_tool = select(2, support.shell("command -v " .. case.tool)) == 0
    (has_tool and it or pending)("passes " .. case.tool, function()
      case.target.limits, case.target.subgroups = LIMITS, true
      local source = translate(KERNEL, { "int[]", "float[]", "uvec2[]", "float" }, case.target).source
      support.in_folder({ ["kernel.cl"] = source, ["kernel.comp"] = source }, function(folder)
        local output, status =
          support.shell(("cd %s && %s %s"):format(support.quote(folder), case.tool, case.arguments))
        assert.equal(0, status, output)
        for _, word in ipairs(case.words) do
          assert.matches(word, output, 1, true)
        end
      end)
    end)
  end
end)
